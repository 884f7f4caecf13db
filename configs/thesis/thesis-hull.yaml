# Samples kept within the convex hull of the runs (thesis, 3.2). The thesis's grid fills the ranges,
# so here the runs are scattered.
name: thesis-hull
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
  test: {width: [3, 6, 12, 20, 24, 28]}
  noise: {sd: 0}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {width: [1, 2, 4, 8, 16, 32]}
      - {lhs: 12, over: [D, sigma_a]}

methods:
  - {name: hull, preset: bmars-filter, emulator: {hinges: 2}, filter: {hull: true}}
  - {name: box, preset: bmars-filter, emulator: {hinges: 2}}
  - gp
