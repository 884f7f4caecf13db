# Vehicles: a car's stopping distance is measured at town speeds, and predicted at motorway ones.
name: braking-beyond
seed: 1

inputs:
  speed: {range: [5, 36], unit: m/s}
  grade: {range: [-0.06, 0.06]}
parameters:
  delay: {range: [0.1, 0.8], unit: s}
  grip: {range: [0.55, 0.95]}
outputs:
  distance: {unit: m}

reality:
  python: models.py:fading_braking
  vectorised: true

experiments:
  train: {speed: [5, 9, 13, 17, 21], grade: [-0.06, 0, 0.06]}
  test: {speed: [26, 31, 36], grade: [-0.03, 0.03]}
  noise: {sd: 0.2}

simulator:
  python: models.py:steady_braking
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
