# The universe `pump`, measured at low flows and predicted at high ones.
name: pump-beyond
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
  train: {flow: [2, 6, 10, 14, 18], speed: [2000, 2500, 3000]}
  test: {flow: [22, 26, 30], speed: [2200, 2800]}
  noise: {sd: 0.15}

simulator:
  python: models.py:parabolic_pump
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
