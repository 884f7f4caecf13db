# Biochemistry: a reaction rate saturates with its substrate. The real inhibitor also binds the
# loaded enzyme, as excess substrate does. The simulator's inhibitor only competes.
name: enzyme
seed: 1

inputs:
  substrate: {range: [0.2, 20], unit: mM}
  inhibitor: {range: [0, 5], unit: mM}
parameters:
  v_max: {range: [60, 140], unit: µM/min, truth: 100}
  k_m: {range: [0.5, 4], unit: mM, truth: 1.5}
  k_i: {range: [1, 8], unit: mM, truth: 3}
outputs:
  rate: {unit: µM/min}

reality:
  python: enzyme.py:mixed_inhibition
  vectorised: true

experiments:
  train: {lhs: 14}
  test: {sobol: 24}
  noise: {relative: 0.01}

simulator:
  python: enzyme.py:competitive_inhibition
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
