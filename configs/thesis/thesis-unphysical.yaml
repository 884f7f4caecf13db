# At c = 0.2, no weight for a sample that reflects a negative current (thesis, 3.5).
# `physical-alone` shows what that filter does without the weights.
name: thesis-unphysical
seed: 1

inputs:
  width: {range: [0.5, 3], unit: cm}
parameters:
  D: {range: [0.133, 0.533], unit: cm, truth: 0.333333}
  sigma_a: {range: [0.32, 1.28], unit: 1/cm, truth: 0.8}
outputs:
  reflected: {min: 0}

reality:
  model: slab-transport
  constants: {sigma_t: 1, c: 0.2}

experiments:
  train: {width: [0.5, 0.8, 1.2, 1.6, 2.2, 3.0]}
  test: {width: [1.0, 1.4, 2.0, 2.5]}
  noise: {sd: 0}

simulator:
  model: slab-diffusion
  design:
    cross:
      - {width: [0.5, 0.8, 1.2, 1.6, 2.2, 3.0]}
      - {grid: 5, over: [D, sigma_a]}

methods:
  - {name: filtered, preset: bmars-filter, emulator: {hinges: 2}}
  - {name: unfiltered, preset: bmars-filter, emulator: {hinges: 2}, filter: {physical: false}}
  - {name: physical-alone, preset: bmars-filter, emulator: {hinges: 2}, filter: {combine: unweighted}}
  - gp
