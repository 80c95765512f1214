# The online forest with long context, tuned on the dev split of the spliced corpus. It still makes one pass over the data.
corpus:
  format: svc
  path: data/svc
features:
  type: long-context
model:
  type: online-forest
  trees: 80
  features_per_split: 40
  frame_step: 4            # neighbouring frames have nearly the same windows
  garbage_ratio: 2
  frames_per_split: 3000   # a split sees many recordings, and not one or two
  inherit_frames: true     # a frame helps to choose splits at every depth, as in a batch tree
  final_split_frames: 24   # after the last frame, leaves with this many frames split too
  least_leaf_frames: 8
  second_trees: 32         # a second forest decides from the first one's posteriors around each frame
  reservoir_frames: 90000  # with these, continue_from gains from each new corpus
filters:
  mean13: {type: moving-average, frames: 13}
seed: 0
