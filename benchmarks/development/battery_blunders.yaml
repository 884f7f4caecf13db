# The universe `battery`, in which one reading in ten is a blunder.
name: battery-blunders
seed: 1

inputs:
  charge: {range: [0.1, 0.9]}
  current: {range: [0.2, 5], unit: A}
  temperature: {range: [273, 318], unit: K}
parameters:
  potential: {range: [3.5, 3.9], unit: V, truth: 3.7}
  slope: {range: [0.05, 0.2], unit: V}
  resistance: {range: [0.02, 0.08], unit: Ω, truth: 0.04}
outputs:
  voltage: {unit: V}

reality:
  python: models.py:real_cell
  vectorised: true

experiments:
  train: {lhs: 18}
  test: {sobol: 24}
  noise: {sd: 0.003, blunders: 0.1}

simulator:
  python: models.py:nernst_cell
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
