# An adaptive design: runs are chosen in rounds, where the calibration so far needs them.
seed: 1
inputs:
  width: {range: [1, 8], unit: cm}
parameters:
  sigma_a: {range: [0.001, 0.1], prior: log-uniform, truth: 0.01}
  D: {range: [0.1, 1], truth: 0.333333}
outputs: [reflected]
reality: {model: slab-transport, constants: {sigma_t: 1, c: 0.99}}
experiments:
  train: {width: [1, 2, 4, 8]}
  test: {width: [5, 6]}
  noise: {sd: 0.005}
simulator:
  model: slab-diffusion
  design: {adaptive: 22, batch: 4}
