# The filter's bands do not widen away from the data (thesis, 3.3). Runs and measurements stop at 8
# cm.
name: thesis-far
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
  train: {width: [1, 2, 3, 4, 6, 8]}
  test: {width: [8, 12, 16, 24, 32]}
  noise: {sd: 0}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {width: [1, 2, 3, 4, 6, 8]}
      - {grid: 5, over: [D, sigma_a]}

methods:
  - {name: filter, preset: bmars-filter, emulator: {hinges: 2}}
  - gp
