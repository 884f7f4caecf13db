# Sensitivity analysis of the Ishigami function, from both emulators. The exact main indices are
# 0.314, 0.442 and 0, and the rest of the variance is the interaction of x1 with x3.
name: ishigami
seed: 1

inputs:
  x1: {range: [-3.141592653589793, 3.141592653589793]}
parameters:
  x2: {range: [-3.141592653589793, 3.141592653589793], truth: 0.8}
  x3: {range: [-3.141592653589793, 3.141592653589793], truth: 2}
outputs: [y]

reality:
  python: ishigami.py:ishigami
  constants: {x2: 0.8, x3: 2}

experiments:
  train: {grid: 8}
  test: {lhs: 8}
  noise: {sd: 0.1}

simulator:
  python: ishigami.py:ishigami
  design: {lhs: 250}

methods: [gp, bmars]
