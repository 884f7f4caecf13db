# The depth in a draining tank, as a curve. The real tank tapers.
name: tank-curves
seed: 1

inputs:
  level: {range: [1.2, 2.5], unit: m}
  orifice: {range: [8, 16], unit: mm}
parameters:
  discharge: {range: [0.45, 0.8], truth: 0.62}
  dead_level: {range: [0, 0.2], unit: m}
outputs:
  depth: {unit: m, index: time, index_unit: min}

reality:
  python: models.py:tapered_tank

experiments:
  train: {lhs: 5}
  test: {sobol: 4}
  noise: {sd: 0.004}

simulator:
  python: models.py:draining_tank
  design: {lhs: 60}

trials: {count: 40}
