# A crossed design of 3,700 runs, which the GP recognises and solves by its Kronecker factors.
name: kronecker
seed: 1

inputs:
  width: {range: [1, 19], unit: cm}
parameters:
  D: {range: [0.133, 0.533], unit: cm, truth: 0.333333}
  sigma_a: {range: [0.004, 0.016], unit: 1/cm, truth: 0.01}
outputs: [reflected]

reality:
  model: slab-transport
  constants: {sigma_t: 1, c: 0.99}

experiments:
  train: {grid: 10}
  test: {width: [2, 4, 8, 12, 16]}
  noise: {sd: 0.002}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {grid: 37, over: [width]}
      - {lhs: 100, over: [D, sigma_a]}

methods: [gp, sepia]
