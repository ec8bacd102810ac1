# yaml-language-server: $schema=schema.json
# Heating and cooling load from a building's shape: a smaller network, with Adam.
extends: energy_efficiency_mlp.yaml
model:
  units: [50, 10]
train:
  optimizer: adam
