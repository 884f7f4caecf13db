# The refractive index of crown glass. Cauchy's law leaves out absorption in the infrared.
name: glass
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
  train: {grid: 15}
  test: {sobol: 24}
  noise: {sd: 0.0001}

simulator:
  python: models.py:cauchy_glass
  vectorised: true
  design: {lhs: 50}

trials: {count: 40}
