# Thermodynamics: carbon dioxide just above its critical point. The simulator knows no attraction
# between molecules, and is badly wrong whatever its parameters.
name: dense-gas
seed: 1

inputs:
  temperature: {range: [310, 400], unit: K}
  density: {range: [0.5, 14], unit: mol/L}
parameters:
  gas_constant: {range: [5, 10], unit: J/(mol K), truth: 8.314}
  covolume: {range: [0, 0.04], unit: L/mol, truth: 0.0267}
outputs:
  pressure: {unit: MPa}

reality:
  python: dense_gas.py:peng_robinson
  vectorised: true

experiments:
  train: {lhs: 14}
  test: {sobol: 24}
  noise: {sd: 0.05}

simulator:
  python: dense_gas.py:hard_spheres
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
