# yaml-language-server: $schema=schema.json
# Heating and cooling load from a building's shape: a table without time, two dense layers.
dataset:
  loader: energy_efficiency
split:
  validation: 0.16  # a fifth of the other 80%
  test: 0.2
  # group: [X1]     # the harder test: each of the 12 shapes stays in one part
scale: {inputs: standard, target: none}
model:
  builder: dense
  units: [50, 50]
train:
  epochs: 200
  batch_size: 128
  optimizer: rmsprop
  learning_rate: 3e-3  # the best on validation of 1e-3, 3e-3, 1e-2 and 2e-2
  loss: mae
  patience: 20
