# The universe `heat_capacity`, in which one reading in ten is a blunder.
name: heat-capacity-blunders
seed: 1

inputs:
  temperature: {range: [40, 400], unit: K}
parameters:
  einstein_temperature: {range: [180, 320], unit: K}
  atoms: {range: [0.85, 1.15], truth: 1}
outputs:
  capacity: {unit: J/(mol K)}

reality:
  python: models.py:debye_solid
  vectorised: true

experiments:
  train: {grid: 12}
  test: {sobol: 24}
  noise: {sd: 0.08, blunders: 0.1}

simulator:
  python: models.py:einstein_solid
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
