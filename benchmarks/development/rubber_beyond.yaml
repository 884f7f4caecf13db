# The universe `rubber`, measured at small stretches and predicted at large ones.
name: rubber-beyond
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
  train: {stretch: [1.1, 1.3, 1.5, 1.7, 1.9, 2.1, 2.3, 2.5, 2.7, 2.9, 3.1, 3.3]}
  test: {stretch: [3.6, 3.9, 4.2, 4.5, 4.8]}
  noise: {sd: 0.015}

simulator:
  python: models.py:neo_hookean
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
