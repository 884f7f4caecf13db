# The universe `glass`, measured in visible light and predicted in the infrared.
name: glass-beyond
seed: 1

inputs:
  wavelength: {range: [0.38, 1.3], unit: µm}
parameters:
  base: {range: [1.49, 1.52]}
  dispersion: {range: [0.003, 0.006], unit: µm²}
outputs: [refraction]

reality:
  python: models.py:sellmeier_glass
  vectorised: true

experiments:
  train: {wavelength: [0.38, 0.42, 0.46, 0.5, 0.54, 0.58, 0.62, 0.66, 0.7, 0.74, 0.78]}
  test: {wavelength: [0.9, 1.0, 1.1, 1.2, 1.3]}
  noise: {sd: 0.0001}

simulator:
  python: models.py:cauchy_glass
  vectorised: true
  design: {lhs: 50}

trials: {count: 40}
