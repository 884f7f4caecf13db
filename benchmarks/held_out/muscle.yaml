# The force of a shortening muscle. The simulator has no passive force.
name: muscle
seed: 1

inputs:
  velocity: {range: [0, 0.8]}
  length: {range: [0.75, 1.25]}
parameters:
  strength: {range: [80, 120], unit: N, truth: 100}
  curvature: {range: [0.15, 0.5], truth: 0.28}
  width: {range: [0.35, 0.7]}
outputs:
  force: {unit: N}

reality:
  python: models.py:real_muscle
  vectorised: true

experiments:
  train: {lhs: 20}
  test: {sobol: 24}
  noise: {sd: 0.6}

simulator:
  python: models.py:hill_muscle
  vectorised: true
  design: {lhs: 120}

trials: {count: 40}
