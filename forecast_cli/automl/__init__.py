"""The `auto` builder: candidate generation, the compute budget and model selection."""
