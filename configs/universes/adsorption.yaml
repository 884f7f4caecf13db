# Gas taken up by a sorbent. Reality is Tóth's isotherm, and the simulator is Langmuir's.
name: adsorption
seed: 1

inputs:
  pressure: {range: [0.1, 10], unit: bar}
  temperature: {range: [280, 350], unit: K}
parameters:
  capacity: {range: [3, 6], unit: mol/kg, truth: 5}
  affinity: {range: [0.3, 1.2], unit: 1/bar}
  heat: {range: [1.5, 3.5], truth: 2.4}
outputs:
  uptake: {unit: mol/kg}

reality:
  python: adsorption.py:toth
  vectorised: true

experiments:
  train: {lhs: 16}
  test: {sobol: 24}
  noise: {sd: 0.02}

simulator:
  python: adsorption.py:langmuir
  vectorised: true
  design: {lhs: 100}

trials: {count: 40}
