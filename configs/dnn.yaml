# The DNN of Gosztolya's work on genetic smoothing, and the filters compared there. Needs the extra "neural".
corpus:
  format: svc
  path: data/svc
features:
  type: compare2013
  energy: absolute
model:
  type: dnn
  context_frames: 15  # to each side: 31 frames
  layers: 5
  units: 256
filters:
  random: {type: random}
  constant: {type: constant}
  genetic: {type: genetic}
  probabilistic: {type: probabilistic}
  stacked: {type: stacked}  # "DNN + DNN"
  least-squares: {type: least-squares}
  best: {type: best}
seed: 0
