# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead: LSTM 32 with dropout on its state.
extends: jena_gru.yaml
model:
  builder: lstm
  units: [32]
  recurrent_dropout: 0.25
train:
  epochs: 40
  patience: 10
