# The real-time network, from a folder of clear pictures with no pairs. docs/training.md describes each key.
version: 1
network:
  preset: open
steps: 2000
seed: 1
batch: 16
lr: 1.0e-3
warmup: 0.05
weight_decay: 0.5
clip: 1
average: 0.99
validation_share: 0.1
validations: 2
loss:
  l1: 0
  log_mse: 0.05
  ssim: 0.6
  red: 0.5
  size: 64
water:
  share: 1
  generated: 0.25
  clearest: 0.1
  contrast: 0.2
  thickest: 4
