# The online forest, tuned on the dev split of the spliced corpus. It still makes one pass over the data.
corpus:
  format: svc
  path: data/svc
features:
  type: compare2013
  energy: absolute
model:
  type: online-forest
  trees: 40
  frames_per_split: 3000  # a split sees many recordings, and not one or two
  inherit_frames: true    # a frame helps to choose splits at every depth, as in a batch tree
  final_split_frames: 40  # after the last frame, leaves with this many frames split too
  least_leaf_frames: 5
filters:
  mean13: {type: moving-average, frames: 13}
seed: 0
