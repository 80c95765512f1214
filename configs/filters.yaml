# The forest of forest.yaml under every filter that needs no extra, with importance and selection.
corpus:
  format: svc
  path: data/svc
features:
  type: compare2013
  energy: absolute
model:
  type: online-forest
  trees: 100
  max_depth: 141
  features_per_split: null  # a third of the features in use: 47 of 141
  frames_per_split: 300
filters:
  mean13: {type: moving-average, frames: 13}
  mean: {type: moving-average, frames: null}  # null: tuned on the dev split for each class
  constant: {type: constant}
  random: {type: random}
  median: {type: median}
  exponential: {type: exponential}
  genetic: {type: genetic}
  least-squares: {type: least-squares}
  probabilistic: {type: probabilistic}
  best: {type: best}
  # stacked: {type: stacked}  # needs the extra "neural"
importance: {}
select: {top: 10}
seed: 0
