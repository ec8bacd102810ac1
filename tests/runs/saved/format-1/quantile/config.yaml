name: run
seed: 0
dataset:
  loader: file
  path: null
  sheet: null
  layout: long
  time: [date]
  time_format: null
  decimal: null
  series: [shop]
  target: [y]
  past: [visits]
  future: [promo]
  static: [region]
  inputs: null
  calendar: []
  holidays: null
  frequency: null
  aggregate: null
  season: 7
  missing_values: []
  absent: missing
  start: null
  end: null
window:
  lookback: 14
  every: 1
  lead: 1
  horizon: 3
split:
  validation: null
  test: null
  group: []
scale:
  inputs: standard
  target: standard
transform:
  log: false
  center: null
  rescale: false
  targets_only: false
model:
  builder: dense
  units: [4]
  activation: relu
  dropout: 0.2
  batch_norm: false
train:
  epochs: 2
  batch_size: 32
  steps_per_epoch: null
  optimizer:
    name: adam
  learning_rate: 0.001
  schedule: constant
  loss: quantile
  clip_norm: null
  patience: 5
  include_validation: false
evaluate:
  metric: mae
  every: 1
  intervals: [80.0, 95.0]
  require: []
