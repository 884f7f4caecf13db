# At c = 0.2, predictions from the top 1, 5, 10 and 50% of the samples (thesis, figure 3.13).
name: thesis-top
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
  - {name: top-1, preset: bmars-filter, emulator: {hinges: 2}, filter: {top: 0.01}}
  - {name: top-5, preset: bmars-filter, emulator: {hinges: 2}, filter: {top: 0.05}}
  - {name: top-10, preset: bmars-filter, emulator: {hinges: 2}, filter: {top: 0.1}}
  - {name: top-50, preset: bmars-filter, emulator: {hinges: 2}, filter: {top: 0.5}}
  - gp
