# yaml-language-server: $schema=schema.json
# 400 steps of the Mackey-Glass series from at most 100, with the model left to `auto`. No download.
dataset:
  loader: mackey_glass
window:
  lookback: 100
  horizon: 400
split:
  test: 6667  # the last third
model:
  builder: auto
evaluate:
  metric: mse
