# Chemistry: the share of a reactant that is left lies between 0 and 1, and is often nearly 0.
# The simulator leaves out a second-order path.
name: reactor-bounded
seed: 1

inputs:
  time: {range: [0, 40], unit: min}
  temperature: {range: [330, 370], unit: K}
parameters:
  rate: {range: [0.1, 0.4], unit: 1/min, truth: 0.2}
  activation: {range: [3, 7], truth: 5}
outputs:
  left: {min: 0, max: 1}

reality:
  python: reactor.py:mixed_order
  vectorised: true

experiments:
  train: {lhs: 14}
  test: {sobol: 24}
  noise: {sd: 0.005}

simulator:
  python: reactor.py:first_order
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
