# The starter detector. scripts/build_starter.py writes the table of sounds and runs this config.
corpus:
  format: mix
  path: data/starter/sounds.csv
  classes: [laughter, filler]
  spoken: [filler, word, reply]
  noise: [music, creature, ambience, pause, pause, pause]
  hours: 4
  dev_share: 0.04
  test_share: 0
features:
  type: whisper
  weights: openai/whisper-base
  layer: 6
  earlier_layers: [3]
  bandwidth_hz: 3600
  halve_after: 2
model:
  type: probe
  classes:
    laughter: {context_frames: 25, penalty: 0.1, units: 64}
    filler: {columns: "whisper*", context_frames: 6, penalty: 0.2}
filters: {}
detect: {filter: raw}
