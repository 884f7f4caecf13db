# The universe `falling_ball`, in which the stated error is a third of the true one.
name: falling-ball-understated
seed: 1

inputs:
  height: {range: [2, 40], unit: m}
  radius: {range: [0.01, 0.05], unit: m}
parameters:
  gravity: {range: [8.5, 10.5], unit: m/s², truth: 9.81}
  drag: {range: [0.2, 0.8]}
outputs:
  time: {unit: s}

reality:
  python: falling_ball.py:real_fall
  vectorised: true

experiments:
  train: {lhs: 12}
  test: {sobol: 24}
  noise: {sd: 0.01, stated: 0.0033}

simulator:
  python: falling_ball.py:constant_drag
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
