# Your own reality and simulator, as Python functions. A cup cools by convection and by
# evaporation, and the simulator knows only of convection.
name: own-function
seed: 1

inputs:
  minutes: {range: [0, 40], unit: min}
parameters:
  rate: {range: [0.02, 0.1], unit: 1/min, truth: 0.05}
outputs:
  temperature: {unit: °C}

reality:
  python: cup.py:with_evaporation
  constants: {rate: 0.05, evaporation: 0.0002}

experiments:
  train: {grid: 9}
  test: {minutes: [3, 12, 22, 33]}
  noise: {sd: 0.5}

simulator:
  python: cup.py:convection_only
  design: {sobol: 32}

methods: [gp]
