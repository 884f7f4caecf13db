# The universe `rubber`, in which one reading in ten is a blunder.
name: rubber-blunders
seed: 1

inputs:
  stretch: {range: [1.1, 5]}
parameters:
  modulus: {range: [0.25, 0.7], unit: MPa, truth: 0.4}
  slack: {range: [-0.2, 0.2], truth: 0}
outputs:
  stress: {unit: MPa}

reality:
  python: models.py:gent_rubber
  vectorised: true

experiments:
  train: {grid: 14}
  test: {sobol: 24}
  noise: {sd: 0.015, blunders: 0.1}

simulator:
  python: models.py:neo_hookean
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
