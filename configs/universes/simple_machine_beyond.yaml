# The universe `simple_machine`, measured at low efforts and predicted at high ones.
name: simple-machine-beyond
seed: 1

inputs:
  effort: {range: [0.2, 4]}
parameters:
  efficiency: {range: [0.3, 1.0], truth: 0.65}
outputs: [work]

reality:
  python: simple_machine.py:with_friction
  vectorised: true

experiments:
  train: {effort: [0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2]}
  test: {effort: [2.5, 2.8, 3.1, 3.4, 3.7, 4]}
  noise: {sd: 0.01}

simulator:
  python: simple_machine.py:frictionless
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
