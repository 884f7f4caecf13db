# Heat transfer: each experiment is a cooling curve. The real ball radiates, and the simulator
# knows only convection.
name: quench-curves
seed: 1

inputs:
  radius: {range: [5, 15], unit: mm}
  start: {range: [500, 900], unit: K}
parameters:
  film: {range: [30, 70], unit: W/(m² K), truth: 40}
outputs:
  temperature: {unit: K, index: time, index_unit: s}

reality:
  python: quench.py:radiating

experiments:
  train: {lhs: 6}
  test: {sobol: 4}
  noise: {sd: 1}

simulator:
  python: quench.py:newton
  design: {lhs: 60}

trials: {count: 40}
