# The universe `thermistor`, measured when warm and predicted when cold.
name: thermistor-beyond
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
  train: {temperature: [303, 308, 313, 318, 323, 328, 333, 338, 343, 348, 353]}
  test: {temperature: [273, 278, 283, 288, 293]}
  noise: {relative: 0.004}

simulator:
  python: models.py:beta_thermistor
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
