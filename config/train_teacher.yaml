# `fast`, briefly trained on real pairs alone, to teach a longer run.
# docs/training.md describes each key.
version: 1
network:
  preset: fast
steps: 300
batch: 16
lr: 5.0e-4
warmup: 0.1
weight_decay: 2
average: 0.99
validations: 1
loss:
  ssim: 0.7
  size: 64
augment:
  flip_x: 0.5
  gain: 0.1
  veil: 0.05
  colour_share: 0.5
