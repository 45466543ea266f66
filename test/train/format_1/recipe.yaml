version: 1
network:
  head: grid
  size: 16
  patch: 4
  widths:
  - 4
  state: 1
  expansion: 1
  soss: true
  ccoss: false
  msffn: false
  plain: false
steps: 12
epochs: null
batch: 4
lr: 0.0004
warmup: 0.1
beta2: 0.999
weight_decay: 1.0
clip: 1.0
average: 0.99
mixed_precision: true
compile: false
seed: 1
image_size: 24
validation_share: 0.25
split_seed: 0
validations: 3
loss:
  l1: 0.0
  log_mse: 0.05
  ssim: 1.5
  clamp: true
  red: 1.5
  size: 16
augment:
  crop: 0.0
  crop_share: 1.0
  flip_x: 0.5
  flip_y: 0.0
  transpose: 0.0
  gain: 0.1
  veil: 0.05
  colour_share: 0.5
  lost_channel: 0.11
  shade: 0.03
  identity: 0.02
distil:
  teachers: []
  share: 0.5
