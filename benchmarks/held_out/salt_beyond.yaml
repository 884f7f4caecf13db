# Electrochemistry: the conductivity of a salt is measured when dilute, and predicted when less so.
name: salt-beyond
seed: 1

inputs:
  concentration: {range: [0.5, 60], unit: mmol/L}
parameters:
  limit: {range: [120, 132], unit: S cm2/mol}
  slope: {range: [50, 110]}
outputs:
  conductivity: {unit: S cm2/mol}

reality:
  python: models.py:sized_ion_salt
  vectorised: true

experiments:
  train: {concentration: [0.5, 1, 2, 4, 7, 10, 14, 18, 24, 30]}
  test: {concentration: [36, 44, 52, 60]}
  noise: {sd: 0.08}

simulator:
  python: models.py:kohlrausch_salt
  vectorised: true
  design: {lhs: 50}

trials: {count: 40}
