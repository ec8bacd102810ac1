"""The TensorFlow backend: input pipelines and the compiled training step."""
