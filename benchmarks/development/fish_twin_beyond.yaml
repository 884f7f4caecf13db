# The twin of fish_beyond: the same measurements, but past them the simulator happens to be right.
name: fish-twin-beyond
seed: 1

inputs:
  age: {range: [1, 14], unit: years}
parameters:
  final_mass: {range: [7.5, 13], unit: kg}
  rate: {range: [0.21, 0.31], unit: 1/year}
outputs:
  mass: {unit: kg}

reality:
  python: models.py:twin_fish
  vectorised: true

experiments:
  train: {age: [1, 2, 3, 4, 5, 6, 7, 8]}
  test: {age: [10, 11, 12, 13, 14]}
  noise: {sd: 0.005}

simulator:
  python: models.py:bertalanffy_fish
  vectorised: true
  design: {lhs: 70}

trials: {count: 40}
