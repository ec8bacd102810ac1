# yaml-language-server: $schema=schema.json
# Heating and cooling load from a building's shape, with the model left to `auto`.
dataset:
  loader: energy_efficiency
split:
  validation: 0.16
  test: 0.2
model:
  builder: auto
