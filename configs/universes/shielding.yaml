# Radiation protection: the dose behind a concrete wall falls over four decades. Scattered photons
# add to it (build-up), and the simulator counts only those that never collide.
name: shielding
seed: 1

inputs:
  thickness: {range: [0, 80], unit: cm}
  distance: {range: [1, 3], unit: m}
parameters:
  source: {range: [500, 3000], unit: µSv m²/h, truth: 1000}
  attenuation: {range: [0.08, 0.17], unit: 1/cm, truth: 0.15}
outputs:
  dose_rate: {unit: µSv/h}

reality:
  python: shielding.py:with_build_up
  vectorised: true

experiments:
  train: {lhs: 12}
  test: {sobol: 24}
  noise: {relative: 0.02}

simulator:
  python: shielding.py:uncollided
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
