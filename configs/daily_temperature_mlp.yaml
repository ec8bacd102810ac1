# yaml-language-server: $schema=schema.json
# Seattle's highest temperature tomorrow, from the last 100 days: three dense layers. No download.
dataset:
  loader: daily_temperature
window:
  lookback: 100
  horizon: 1
split:
  validation: 2014-07-01
  test: 2015-01-01
scale: none
model:
  builder: dense
  units: [50, 25, 5]
  activation: elu
train:
  epochs: 200
  batch_size: full
  optimizer: adam
  learning_rate: 1e-3
  loss: mse
  patience: null
evaluate:
  metric: mse
