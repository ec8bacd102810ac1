# yaml-language-server: $schema=schema.json
# A search over the Jena GRU: forecast tune configs/jena_tune.yaml --jobs 2
extends: jena_gru.yaml
train:
  epochs: 10
  patience: 3
tune:
  window.lookback: [2d, 5d, 10d]
  model.units: {low: 16, high: 64, step: 16}
  model.recurrent_dropout: {low: 0.0, high: 0.4}
  train.learning_rate: {low: 3e-4, high: 5e-3, log: true}
search:
  trials: 20
  time_limit: 10min
