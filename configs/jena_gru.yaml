# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead, from ten days of all variables: GRU 32.
# Durations and dates, so that it serves the ten-minute original and an hourly copy alike.
dataset:
  loader: jena
window:
  lookback: 10d
  every: 1h
  lead: 24h
  horizon: 1
split:  # about rows 200,000 and 300,000 of the original
  validation: 2012-10-20
  test: 2014-09-13
model:
  builder: gru
  units: [32]
  reset_after: false
train:
  epochs: 20
  batch_size: 128
  steps_per_epoch: 500
  optimizer: rmsprop
  learning_rate: 1e-3
  loss: mae
  patience: 5
