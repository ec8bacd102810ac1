# yaml-language-server: $schema=schema.json
# Seattle's highest temperature on each of the next seven days, with the model left to `auto`. No download.
dataset:
  loader: daily_temperature
  past: [precipitation, temp_min, wind]
  calendar: [day_of_year]
window:
  horizon: 7
split:
  validation: 2014-01-01
  test: 2015-01-01
model:
  builder: auto
