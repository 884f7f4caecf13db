# A curve output: the time at which a falling ball passes each height.
# The runs give 16 heights. The experiments have four others, with errors that drift along a drop.
name: curves
seed: 1

inputs:
  radius: {range: [0.02, 0.06], unit: m}
parameters:
  drag: {range: [0.2, 0.9]}
outputs:
  time: {unit: s, index: height, index_unit: m}

reality:
  python: ball_drop.py:with_viscosity

experiments:
  train: {radius: [0.02, 0.03, 0.045, 0.06], height: [5, 10, 15, 20]}
  test: {radius: [0.025, 0.04, 0.05], height: [3, 8, 13, 18, 23]}
  noise: {sd: 0.01, correlation_length: 5}

simulator:
  python: ball_drop.py:quadratic_drag
  design: {lhs: 30}

methods: [gp, sepia]
trials: {count: 40}
