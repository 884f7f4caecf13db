# BMARS emulators of each degree and number of hinges (thesis, 3.1). Compare their checks.
name: thesis-scan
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
      - {grid: 5, over: [D, sigma_a]}

methods:
  - {name: degree1-hinges1, preset: bmars-filter, emulator: {degree: 1, hinges: 1}}
  - {name: degree1-hinges2, preset: bmars-filter, emulator: {degree: 1, hinges: 2}}
  - {name: degree1-hinges3, preset: bmars-filter, emulator: {degree: 1, hinges: 3}}
  - {name: degree2-hinges1, preset: bmars-filter, emulator: {degree: [1, 2], hinges: 1}}
  - {name: degree2-hinges2, preset: bmars-filter, emulator: {degree: [1, 2], hinges: 2}}
  - {name: degree2-hinges3, preset: bmars-filter, emulator: {degree: [1, 2], hinges: 3}}
  - {name: degree3-hinges1, preset: bmars-filter, emulator: {degree: [1, 2, 3], hinges: 1}}
  - {name: degree3-hinges2, preset: bmars-filter, emulator: {degree: [1, 2, 3], hinges: 2}}
  - {name: degree3-hinges3, preset: bmars-filter, emulator: {degree: [1, 2, 3], hinges: 3}}
  - gp
