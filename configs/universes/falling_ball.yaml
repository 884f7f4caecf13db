# Mechanics: a foam ball falls through air. Its drag coefficient changes with the Reynolds number,
# and it feels buoyancy and added mass. The simulator has one constant drag coefficient.
name: falling-ball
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
  noise: {sd: 0.01}

simulator:
  python: falling_ball.py:constant_drag
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
