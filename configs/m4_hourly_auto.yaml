# yaml-language-server: $schema=schema.json
# The 414 hourly series of the M4 competition, 48 hours ahead.
dataset:
  # from github.com/Mcompetitions/M4-methods
  path: [../data/m4/Hourly-train.csv, ../data/m4/Hourly-test.csv]
  layout: rows
  series: V1
  season: 24
window:
  horizon: 48
split:
  validation: 48
  test: 48
model:
  builder: auto
