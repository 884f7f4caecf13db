# The universe `pump`, in which one reading in ten is a blunder.
name: pump-blunders
seed: 1

inputs:
  flow: {range: [2, 30], unit: L/s}
  speed: {range: [2000, 3000], unit: rpm}
parameters:
  shutoff: {range: [42, 60], unit: m}
  droop: {range: [0.005, 0.03]}
outputs:
  head: {unit: m}

reality:
  python: models.py:lossy_pump
  vectorised: true

experiments:
  train: {lhs: 16}
  test: {sobol: 24}
  noise: {sd: 0.15, blunders: 0.1}

simulator:
  python: models.py:parabolic_pump
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
