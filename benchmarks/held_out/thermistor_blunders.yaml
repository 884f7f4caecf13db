# The universe `thermistor`, in which one reading in ten is a blunder.
name: thermistor-blunders
seed: 1

inputs:
  temperature: {range: [273, 353], unit: K}
parameters:
  nominal: {range: [8, 12], unit: kΩ, truth: 10}
  beta: {range: [3500, 4300], unit: K}
outputs:
  resistance: {unit: kΩ}

reality:
  python: models.py:steinhart_thermistor
  vectorised: true

experiments:
  train: {grid: 13}
  test: {sobol: 24}
  noise: {relative: 0.004, blunders: 0.1}

simulator:
  python: models.py:beta_thermistor
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
