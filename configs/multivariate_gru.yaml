# yaml-language-server: $schema=schema.json
# Seattle's highest temperature five days ahead, from 25 days of four variables. No download.
# `--set model={builder: lstm, activation: relu, dense: [16]}` swaps the cell; so does rnn.
dataset:
  loader: daily_temperature
  target: temp_max
  past: [precipitation, temp_min, wind]
window:
  lookback: 25
  lead: 5
  horizon: 1
split:
  validation: 0.16
  test: 0.2
model:
  builder: gru
  units: [32]
  activation: relu
  recurrent_dropout: 0.3
  reset_after: false
  dense: [16]
  dense_dropout: 0.3
train:
  epochs: 300
  batch_size: 128
  optimizer: adam
  loss: mse
  patience: 10
evaluate:
  metric: mse
