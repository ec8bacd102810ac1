# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead: GRU 32, reading the window in both directions.
extends: jena_gru.yaml
model:
  bidirectional: true
train:
  epochs: 40
  patience: 10
