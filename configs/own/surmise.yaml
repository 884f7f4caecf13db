# The package surmise as one more method. Install it first: pip install "surmise>=1.0"
name: surmise
seed: 1

inputs:
  width: {range: [1, 8], unit: cm}
parameters:
  D: {range: [0.133, 0.533], unit: cm, truth: 0.333333}
  sigma_a: {range: [0.004, 0.016], unit: 1/cm, truth: 0.01}
outputs: [reflected]

reality:
  model: slab-transport
  constants: {sigma_t: 1, c: 0.99}

experiments:
  train: {width: [1, 2, 4, 6, 8]}
  test: {width: [1.5, 3, 5]}
  noise: {sd: 0.01}

simulator:
  model: slab-diffusion
  # surmise emulates over the parameters alone, so the runs must cover every width.
  design:
    cross:
      - {width: [1, 1.5, 2, 3, 4, 5, 6, 8]}
      - {lhs: 30, over: [D, sigma_a]}

methods:
  - gp
  - name: surmise
    python: surmise_method.py:calibrate
    options: {samples: 2000}
