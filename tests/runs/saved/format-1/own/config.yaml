name: run
seed: 0
dataset:
  loader: file
  path: null
  sheet: null
  layout: table
  time: null
  time_format: null
  decimal: null
  series: null
  target: [y]
  past: []
  future: []
  static: []
  inputs: [size, kind, street]
  calendar: []
  holidays: null
  frequency: null
  aggregate: null
  season: null
  missing_values: []
  absent: missing
  start: null
  end: null
split:
  validation: 9
  test: 9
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
  builder: own.py:build
train:
  epochs: 2
  batch_size: 32
  steps_per_epoch: null
  optimizer:
    name: adam
  learning_rate: 0.001
  schedule: constant
  loss: mae
  clip_norm: null
  patience: 5
  include_validation: false
evaluate:
  metric: mae
  every: 1
  intervals: [80.0, 95.0]
  require: []
