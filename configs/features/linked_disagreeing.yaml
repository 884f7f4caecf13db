# Linked calibration of batches of springs that differ in stiffness.
# The batch `next` is never measured, so it is predicted as a new group.
name: linked-disagreeing
seed: 1

inputs:
  mass: {range: [0.5, 3], unit: kg}
  batch: {levels: [A, B, C, D, E, next]}
groups: batch
parameters:
  stiffness:
    range: [140, 260]
    unit: N/m
    link: hierarchical
    truth: {A: 184, B: 212, C: 197, D: 221, E: 190, next: 208}
  preload: {range: [0, 4], unit: N, truth: 2}
outputs:
  stretch: {unit: mm}

reality:
  python: springs.py:stretch
  constants: {stiffness: 200, preload: 2}

experiments:
  train: {mass: [0.5, 1.5, 3], batch: [A, B, C, D, E]}
  test: {mass: [1, 2.5], batch: [A, D, next]}
  noise: {sd: 1}
  group_constants:
    A: {stiffness: 184}
    B: {stiffness: 212}
    C: {stiffness: 197}
    D: {stiffness: 221}
    E: {stiffness: 190}
    next: {stiffness: 208}

simulator:
  python: springs.py:stretch
  design: {lhs: 60}

methods: [gp]

trials:
  count: 40
  vary:
    stiffness: {distribution: normal, mean: 200, sd: 15, range: [140, 260], per_group: true}
