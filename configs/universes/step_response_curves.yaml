# Dynamics: each experiment is a curve that overshoots and rings. The real spring stiffens as it
# stretches, and that of the simulator does not.
name: step-response-curves
seed: 1

inputs:
  force: {range: [4, 16], unit: N}
parameters:
  stiffness: {range: [13, 22], unit: N/m, truth: 16}
  damping: {range: [1, 2.2], unit: N s/m, truth: 1.5}
outputs:
  travel: {unit: m, index: time, index_unit: s}

reality:
  python: step_response.py:stiffening

experiments:
  train: {force: [4, 8, 12, 16]}
  test: {force: [6, 10, 14]}
  noise: {sd: 0.005}

simulator:
  python: step_response.py:linear
  design: {lhs: 60}

trials: {count: 40}
