# The real-time network. docs/model.md has the commands for the shipped weights, and
# docs/training.md describes each key.
version: 1
network:
  preset: fast
steps: 1500
seed: 1
batch: 16
lr: 8.0e-4
warmup: 0.1
weight_decay: 1
clip: 1
average: 0.99
validation_share: 0.1
validations: 2
loss:
  l1: 0
  log_mse: 0.05
  ssim: 0.6
  red: 0.2
  size: 64
water:
  share: 0.625
  clearest: 0.2
  thickest: 4
  contrast: 0.2
  restyle: 0.06
  subjects: 0
distil:
  share: 0.125  # Of each batch, if teachers are named.
augment:
  flip_x: 0.5
  gain: 0.1
  veil: 0.05
  colour_share: 0.5
  lost_channel: 0.05
  identity: 0.02
