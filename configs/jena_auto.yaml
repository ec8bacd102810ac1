# yaml-language-server: $schema=schema.json
# Jena temperature a day ahead, on an hourly grid, with the model left to `auto`.
dataset:
  loader: jena
  frequency: 1h
  calendar: [hour, day_of_year]
window:
  lead: 24h
  horizon: 1
split:
  validation: 0.25
  test: 0.25
model:
  builder: auto
