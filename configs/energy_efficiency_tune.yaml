# yaml-language-server: $schema=schema.json
# A search over the energy-efficiency network: forecast tune configs/energy_efficiency_tune.yaml --jobs 2
extends: energy_efficiency_mlp.yaml
scale: standard
train:
  epochs: 40
  steps_per_epoch: 250
  batch_size: 32
  optimizer: adam
  schedule: one_cycle
  patience: null
  include_validation: true
tune:
  model.units: [[64, 64], [128, 128], [64, 64, 64]]
  model.activation: [relu, gelu, tanh]
  train.learning_rate: {low: 2e-3, high: 3e-2, log: true}
search:
  trials: 16
