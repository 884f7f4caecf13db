# Heat transfer: a hot block is watched for half an hour, and predicted over the next half.
name: cooling-beyond
seed: 1

inputs:
  minutes: {range: [0, 60], unit: min}
  start: {range: [70, 110], unit: °C}
parameters:
  rate: {range: [0.02, 0.06], unit: 1/min}
  room: {range: [15, 35], unit: °C}
outputs:
  temperature: {unit: °C}

reality:
  python: models.py:convective_cooling
  vectorised: true

experiments:
  train: {minutes: [2, 6, 12, 18, 24, 30], start: [70, 90, 110]}
  test: {minutes: [36, 48, 60], start: [80, 100]}
  noise: {sd: 0.3}

simulator:
  python: models.py:newton_cooling
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
