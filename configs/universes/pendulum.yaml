# Dynamics: an oscillating response. A real pendulum, let go from 40°, speeds up as its swing dies
# and meets quadratic drag. The simulator is a linear damped oscillator.
name: pendulum
seed: 1

inputs:
  time: {range: [0, 5], unit: s}
parameters:
  length: {range: [0.85, 1.25], unit: m, truth: 1}
  damping: {range: [0.02, 0.3], unit: 1/s}
outputs:
  angle: {unit: degrees}

reality:
  python: pendulum.py:wide_swing
  vectorised: true

experiments:
  train: {grid: 16}
  test: {sobol: 32}
  noise: {sd: 0.3}

simulator:
  python: pendulum.py:small_swing
  vectorised: true
  design: {lhs: 150}

trials: {count: 40}
