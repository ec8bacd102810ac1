# yaml-language-server: $schema=schema.json
# 400 steps of the Mackey-Glass series from 100: three strided convolutions. No download.
dataset:
  loader: mackey_glass
window:
  lookback: 100
  horizon: 400
split:
  validation: 1000
  test: 6667  # the last third
scale: none
model:
  builder: conv
  filters: [64, 128, 256]
  kernel_size: [7, 5, 3]
  strides: 2
  batch_norm: true
  pool: 10
  dense: [400]
  dense_dropout: 0.5
train:
  epochs: 20
  batch_size: 64
  optimizer: {name: adamw, weight_decay: 0.01, beta_2: 0.99, epsilon: 1e-5}
  learning_rate: 0.03
  schedule: one_cycle
  loss: mse
  patience: null
evaluate:
  metric: mse
