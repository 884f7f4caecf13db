# The universe `simple_machine`, in which one reading in ten is a blunder.
name: simple-machine-blunders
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
  train: {grid: 11}
  test: {sobol: 20}
  noise: {sd: 0.01, blunders: 0.1}

simulator:
  python: simple_machine.py:frictionless
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
