# Your own simulator, as a program that reads an input deck. A cantilever sags by bending and by
# shear, and the simulator knows only of bending.
name: own-program
seed: 1

inputs:
  length: {range: [0.2, 1], unit: m}
parameters:
  modulus: {range: [50, 90], unit: GPa, truth: 70}
outputs:
  sag: {unit: mm}

reality:
  command: python3 {spec_dir}/cantilever.py cantilever.deck {results}
  templates: [cantilever.deck]
  constants: {modulus: 70, shear: 1}

experiments:
  train: {grid: 6}
  test: {length: [0.3, 0.6, 0.9]}
  noise: {sd: 0.02}

simulator:
  command: python3 {spec_dir}/cantilever.py cantilever.deck {results}
  templates: [cantilever.deck]
  constants: {shear: 0}
  timeout: 60
  design: {sobol: 16}

methods: [gp]
