# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead: GRU 32, then GRU 64 with ReLU.
extends: jena_gru_dropout.yaml
model:
  units: [32, 64]
  activation: [tanh, relu]
  dropout: 0.1
  recurrent_dropout: 0.5
