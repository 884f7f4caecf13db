# One more simulated width, at 12 cm (thesis, figure 2.9b).
name: thesis-extra-run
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
  test: {width: [3, 6, 10, 12, 14, 18, 22, 26]}
  noise: {sd: 0}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {width: [1, 2, 4, 8, 12, 16, 32]}
      - {grid: 5, over: [D, sigma_a]}

methods: [gpmsa, gp]
