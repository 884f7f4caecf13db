# Heat transfer, with five inputs and eight parameters. The real lagging conducts better when hot,
# and its jacket radiates. The simulator is a chain of fixed resistances and a fitted wind law.
name: hot-pipe
seed: 1

inputs:
  fluid_temperature: {range: [80, 300], unit: °C}
  air_temperature: {range: [-10, 35], unit: °C}
  wind: {range: [0, 10], unit: m/s}
  diameter: {range: [0.05, 0.3], unit: m}
  lagging: {range: [0.02, 0.1], unit: m}
parameters:
  conductivity: {range: [0.03, 0.07], unit: W/(m K)}
  inner_film: {range: [200, 2000], unit: W/(m² K), truth: 800}
  fouling: {range: [0, 0.004], unit: m² K/W, truth: 0.001}
  still_film: {range: [2, 8], unit: W/(m² K)}
  wind_film: {range: [2, 8], unit: W/(m² K)}
  wind_exponent: {range: [0.4, 0.9]}
  emissivity: {range: [0.1, 0.9], truth: 0.3}
  supports: {range: [0, 0.1], unit: W/(m K), truth: 0.04}
outputs:
  heat_loss: {unit: W/m}

reality:
  python: hot_pipe.py:real_pipe
  vectorised: true

experiments:
  train: {lhs: 16}
  test: {sobol: 32}
  noise: {relative: 0.01}

simulator:
  python: hot_pipe.py:resistances
  vectorised: true
  design: {lhs: 200}

trials: {count: 40}
