# The small network, trained for nothing but likeness to the references, to teach the paper's network.
# docs/training.md describes each key.
version: 1
network:
  preset: fast
steps: 350
batch: 16
lr: 5.0e-4
warmup: 0.1
weight_decay: 2
average: 0.99
validations: 2
loss:
  ssim: 0.4
  size: 64
augment:
  flip_x: 0.5
  gain: 0.1
  veil: 0.05
  colour_share: 0.5
