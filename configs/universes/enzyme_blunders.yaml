# The universe `enzyme`, in which one reading in ten is a blunder.
name: enzyme-blunders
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
  noise: {relative: 0.01, blunders: 0.1}

simulator:
  python: enzyme.py:competitive_inhibition
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
