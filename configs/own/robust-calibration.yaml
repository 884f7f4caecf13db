# The R package RobustCalibration as one more method. Install it and jsonlite in R first.
name: robust-calibration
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
  train: {width: [1, 2, 3, 4, 6, 8]}
  test: {width: [1.5, 2.5, 5, 7]}
  noise: {sd: 0.01}

simulator:
  model: slab-diffusion
  design: {sobol: 64}

methods:
  - gp
  - name: RobustCalibration
    command: Rscript {spec_dir}/robust_calibration.R {experiments} {simulations} {test} {params} {results}
    options: {steps: 5000, nugget: false}  # a nugget is for runs that are noisy
