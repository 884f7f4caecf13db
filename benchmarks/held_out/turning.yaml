# The force on a lathe's tool. Kienzle's power law leaves out ploughing by its edge.
name: turning
seed: 1

inputs:
  feed: {range: [0.1, 0.5], unit: mm}
  depth: {range: [0.5, 3], unit: mm}
  speed: {range: [80, 300], unit: m/min}
parameters:
  pressure: {range: [1400, 2300], unit: MPa}
  exponent: {range: [0.05, 0.35]}
outputs:
  force: {unit: N}

reality:
  python: models.py:ploughing_cut
  vectorised: true

experiments:
  train: {lhs: 20}
  test: {sobol: 24}
  noise: {relative: 0.012}

simulator:
  python: models.py:kienzle_cut
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
