# The universe `throw`, in which one reading in ten is a blunder.
name: throw-blunders
seed: 1

inputs:
  speed: {range: [10, 40], unit: m/s}
  angle: {range: [15, 70], unit: degrees}
parameters:
  gravity: {range: [9, 11], unit: m/s², truth: 9.81}
  drag: {range: [0, 0.4], unit: 1/s}
outputs:
  distance: {unit: m}

reality:
  python: models.py:quadratic_drag_throw
  vectorised: true

experiments:
  train: {lhs: 15}
  test: {sobol: 24}
  noise: {sd: 0.3, blunders: 0.1}

simulator:
  python: models.py:linear_drag_throw
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
