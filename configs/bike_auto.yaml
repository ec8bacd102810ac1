# yaml-language-server: $schema=schema.json
# Tomorrow's hourly bike rentals from each midnight, given the calendar and the weather.
dataset:
  path: ../data/bike/hour.csv  # from archive.ics.uci.edu/dataset/275
  time: [dteday, hr]
  target: cnt
  future: [holiday, workingday, weathersit, temp, hum]
  calendar: [hour, day_of_week]
window:
  horizon: 24
split:
  validation: 2012-03-15
  test: 2012-08-08
model:
  builder: auto
evaluate:
  every: 24h
