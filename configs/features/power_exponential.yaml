# The power-exponential covariance, on a response with a kink: a brake that holds, then slips.
name: power-exponential
seed: 1

inputs:
  twist: {range: [0, 10], unit: degrees}
parameters:
  stiffness: {range: [8, 12], unit: N m/degree, truth: 10}
  grip: {range: [30, 60], unit: N m, truth: 42}
outputs:
  torque: {unit: N m}

reality:
  python: brake.py:torque
  constants: {stiffness: 10, grip: 42}

experiments:
  train: {grid: 11}
  test: {twist: [0.5, 2.5, 3.7, 4.2, 4.7, 6.5, 8.5]}
  noise: {sd: 0.3}

simulator:
  python: brake.py:torque
  design: {lhs: 80}

methods:
  - {name: power-2, preset: sepia}
  - {name: power-1.5, preset: sepia, emulator: {power: 1.5}}
trials: {count: 40}
