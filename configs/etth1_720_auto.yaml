# yaml-language-server: $schema=schema.json
# ETTh1, all seven variables 720 hours ahead, split and fitted as the papers do.
extends: etth1_96_auto.yaml
window:
  horizon: 720
