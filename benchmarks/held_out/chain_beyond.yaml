# Biophysics: a DNA molecule is stretched part of the way, and predicted nearer its full length.
name: chain-beyond
seed: 1

inputs:
  extension: {range: [1, 13], unit: µm}
parameters:
  persistence: {range: [35, 70], unit: nm}
  length: {range: [15, 19], unit: µm}
outputs:
  force: {unit: pN}

reality:
  python: models.py:worm_like_chain
  vectorised: true

experiments:
  train: {extension: [1, 2, 3, 4, 5, 6, 7, 8, 9, 9.5, 10, 10.5]}
  test: {extension: [11.5, 12, 12.5, 13]}
  noise: {relative: 0.01}

simulator:
  python: models.py:marko_siggia_chain
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
