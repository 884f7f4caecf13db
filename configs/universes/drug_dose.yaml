# Pharmacology: a drug's concentration after one oral dose. The simulator is exactly right.
name: drug-dose
seed: 1

inputs:
  time: {range: [0.5, 24], unit: h}
  dose: {range: [100, 400], unit: mg}
  mass: {range: [50, 100], unit: kg}
parameters:
  absorption: {range: [0.5, 2.5], unit: 1/h, truth: 1.4}
  clearance: {range: [1.5, 5], unit: L/h, truth: 2.8}
  volume: {range: [20, 50], unit: L, truth: 32}
outputs:
  concentration: {unit: mg/L}

reality:
  python: drug_dose.py:one_compartment
  vectorised: true
  constants: {absorption: 1.4, clearance: 2.8, volume: 32}

experiments:
  train: {lhs: 12}
  test: {sobol: 24}
  noise: {relative: 0.02}

simulator:
  python: drug_dose.py:one_compartment
  vectorised: true
  design: {lhs: 120}

trials: {count: 40}
