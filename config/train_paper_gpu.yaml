# The paper's network, for minutes on a large GPU. Use it with --minutes. docs/training.md describes each key.
version: 1
network:
  preset: paper
steps: 30000
batch: 8
lr: 7.0e-4
warmup: 0.04
beta2: 0.99
weight_decay: 0.1
clip: 1
average: 0.995
validation_share: 0.1
validations: 15
loss:
  l1: 0
  log_mse: 0.05
  ssim: 0.6
water:
  share: 0.25
  contrast: 0.2
  subjects: 0
augment:
  crop: 0  # A reference depends on the whole picture's colours, so only the other samples are cropped.
  flip_x: 0.5
  flip_y: 0.2
  transpose: 0.2
  gain: 0.1
  veil: 0.05
  colour_share: 0.6
distil:
  teachers: [fast]
  share: 0.5
