# Lighting: a filament's power is measured while it glows dimly, and predicted at full heat.
name: lamp-beyond
seed: 1

inputs:
  temperature: {range: [800, 2800], unit: K}
parameters:
  radiation: {range: [0.4, 1.2], unit: W}
  conduction: {range: [0.1, 2], unit: W}
outputs:
  power: {unit: W}

reality:
  python: models.py:tungsten_filament
  vectorised: true

experiments:
  train: {temperature: [800, 950, 1100, 1250, 1400, 1550, 1700, 1850, 2000, 2150]}
  test: {temperature: [2300, 2450, 2600, 2800]}
  noise: {relative: 0.01}

simulator:
  python: models.py:grey_filament
  vectorised: true
  design: {lhs: 50}

trials: {count: 40}
