corpus:
  format: svc
  path: corpus
  classes:
  - laughter
  - filler
  labels: {}
  unscored: []
  channel: null
  dev_share: 0.2
  test_share: 0.2
  split_seed: 0
  folds: null
  fold: null
features:
  type: compare2013
  energy: relative
columns:
- mfcc1
- mfcc2_std
- log_energy
- log_energy_std
- voicing_mean
- f0_delta
model:
  type: linear-svm
  costs:
  - 0.1
  garbage_share: 0.05
speakers_are_new: false
filters: {}
detect:
  filter: null
sweep: {}
seed: 0
output: linear-svm
cache: .vocevt-cache
versions:
  vocevt: 0.2.0
  python: 3.11.7
  numpy: 2.4.6
  numba: 0.68.1
