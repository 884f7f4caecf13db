# The universe `throw`, measured at low speeds and predicted at high ones.
name: throw-beyond
seed: 1

inputs:
  speed: {range: [10, 40], unit: m/s}
  angle: {range: [15, 70], unit: degrees}
parameters:
  gravity: {range: [9, 11], unit: m/s², truth: 9.81}
  drag: {range: [0, 0.4], unit: 1/s}
outputs:
  distance: {unit: m}

reality:
  python: models.py:quadratic_drag_throw
  vectorised: true

experiments:
  train: {speed: [10, 16, 22, 28], angle: [20, 35, 50, 65]}
  test: {speed: [32, 36, 40], angle: [25, 45, 60]}
  noise: {sd: 0.3}

simulator:
  python: models.py:linear_drag_throw
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
