# Microbiology: a culture is measured while it grows, and predicted as it levels off. Its growth
# slows more gently than the logistic law of the simulator allows.
name: growth-beyond
seed: 1

inputs:
  time: {range: [0, 24], unit: h}
parameters:
  inoculum: {range: [0.1, 0.5], unit: g/L, truth: 0.2}
  rate: {range: [0.2, 0.6], unit: 1/h}
  capacity: {range: [5, 16], unit: g/L, truth: 12}
outputs:
  biomass: {unit: g/L}

reality:
  python: growth.py:richards
  vectorised: true

experiments:
  train: {time: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  test: {time: [14, 16, 18, 20, 22, 24]}
  noise: {sd: 0.05}

simulator:
  python: growth.py:logistic
  vectorised: true
  design: {lhs: 120}

trials: {count: 40}
