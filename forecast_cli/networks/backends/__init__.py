"""The code that is specific to one Keras backend."""
