# The starter detector. scripts/build_starter.py writes the table of sounds and runs this config.
corpus:
  format: mix
  path: data/starter/sounds.csv
  classes: [laughter, filler]
  spoken: [filler, word, reply]
  hours: 14
  dev_share: 0.12
  test_share: 0
features:
  type: whisper
  weights: openai/whisper-base
  layer: 4
  bandwidth_hz: 3600
  halve_after: 2
model:
  type: blend
  channels: 64
  layers: 5
  dropout: 0.2
  augmentation: 3
  epochs: 6
  linear_share: 0.4
filters:
  mean: {type: moving-average, frames: 31}
detect: {filter: mean}
