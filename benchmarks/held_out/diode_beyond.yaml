# Electronics: a diode is measured at small currents, and predicted where its resistance tells.
name: diode-beyond
seed: 1

inputs:
  current: {range: [0.5, 30], unit: mA}
parameters:
  knee: {range: [0.5, 0.7], unit: V}
  slope: {range: [0.026, 0.07], unit: V}
outputs:
  voltage: {unit: V}

reality:
  python: models.py:resistive_diode
  vectorised: true

experiments:
  train: {current: [0.5, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 14, 16]}
  test: {current: [19, 22, 26, 30]}
  noise: {sd: 0.001}

simulator:
  python: models.py:shockley_diode
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
