"""Building, training, running and exporting Keras networks. No other package imports Keras at module level."""
