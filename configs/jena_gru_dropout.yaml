# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead: GRU 32 with dropout on inputs and state.
extends: jena_gru.yaml
model:
  dropout: 0.2
  recurrent_dropout: 0.2
train:
  epochs: 40
  patience: 10
