# yaml-language-server: $schema=schema.json
# ETTh1, all seven variables 96 hours ahead, split and fitted as the papers do.
dataset:
  path: ../data/ett/ETTh1.csv  # from github.com/zhouhaoyi/ETDataset
  time: date
  target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]
  end: 2018-02-20  # the first 14,400 rows
window:
  horizon: 96
split:
  validation: 2880
  test: 2880
model:
  builder: auto
train:
  include_validation: false
evaluate:
  metric: mse
