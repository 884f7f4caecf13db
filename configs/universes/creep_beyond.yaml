# Materials: creep is measured at low stresses, where the power law is only beginning to break
# down, and predicted at high ones.
name: creep-beyond
seed: 1

inputs:
  stress: {range: [50, 200], unit: MPa}
  temperature: {range: [820, 880], unit: K}
parameters:
  rate: {range: [0.6, 1.6], truth: 1}
  exponent: {range: [2.5, 4], truth: 3}
  activation: {range: [8, 16], truth: 12}
outputs:
  creep: {unit: "%/kh"}

reality:
  python: creep.py:breakdown
  vectorised: true

experiments:
  train: {stress: [50, 70, 90, 110, 130], temperature: [820, 850, 880]}
  test: {stress: [150, 175, 200], temperature: [830, 850, 870]}
  noise: {relative: 0.01}

simulator:
  python: creep.py:power_law
  vectorised: true
  design: {lhs: 120}

trials: {count: 40}
