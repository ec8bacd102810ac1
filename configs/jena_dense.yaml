# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead: one hidden layer on the flattened window.
extends: jena_gru.yaml
model:
  builder: dense
  units: [32]
