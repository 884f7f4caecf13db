# Nuclear engineering: reality is S8 transport, the simulator is diffusion. The response saturates.
name: slab-universe
seed: 1

inputs:
  width: {range: [1, 32], unit: cm}
parameters:
  D: {range: [0.133, 0.533], unit: cm, truth: 0.333333}
  sigma_a: {range: [0.004, 0.016], unit: 1/cm, truth: 0.01}
outputs: [reflected]

reality:
  model: slab-transport
  constants: {sigma_t: 1, c: 0.99}

experiments:
  train: {width: [1, 2, 4, 8, 16, 32]}
  test: {width: [1.25, 1.5, 2.5, 3, 3.5, 5, 6, 7, 9, 10, 12, 14, 15, 18, 20, 22, 24, 26, 28, 30]}
  noise: {sd: 0.001}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {width: [1, 2, 4, 8, 16, 32]}
      - {grid: 5, over: [D, sigma_a]}

trials: {count: 40}
