# AdaBoost.MH and the filters of Gosztolya's work on genetic smoothing.
corpus:
  format: svc
  path: data/svc
features:
  type: compare2013
  energy: absolute
model:
  type: adaboost-mh
  iterations: 100000
  context_frames: 8  # to each side: 17 frames
filters:
  random: {type: random}
  constant: {type: constant}
  genetic: {type: genetic}
  best: {type: best}
seed: 0
