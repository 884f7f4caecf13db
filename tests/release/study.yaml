# A small real problem, whose results from each release are kept in the folders beside it.
seed: 1
inputs:
  load: {range: [0, 4], unit: N}
parameters:
  compliance: {range: [0.2, 1]}
outputs: [stretch]
experiments:
  train: {table: measurements.csv}
  test: {load: [2.5]}
  noise: {sd: 0.05}
simulator:
  table: simulations.csv
methods:
  - {preset: gp, ess: 50, draws: 20}
  - preset: bmars-filter
    draws: 20
    emulator: {chains: 1, iterations: 500, draws: 20}
    filter: {samples: 100}
