# Photovoltaics, with four inputs. The real panel reflects slanting light and is less efficient in
# dim light. The simulator is linear in the light that falls on it and in its temperature.
name: solar-panel
seed: 1

inputs:
  irradiance: {range: [100, 1100], unit: W/m²}
  angle: {range: [0, 75], unit: degrees}
  air_temperature: {range: [-5, 40], unit: °C}
  wind: {range: [0, 8], unit: m/s}
parameters:
  rating: {range: [340, 440], unit: W, truth: 400}
  derating: {range: [0.002, 0.006], unit: 1/K}
  still_cooling: {range: [15, 40], unit: W/(m² K), truth: 25}
  wind_cooling: {range: [2, 12], unit: J/(m³ K), truth: 6.8}
outputs:
  power: {unit: W}

reality:
  python: solar_panel.py:diode_panel
  vectorised: true

experiments:
  train: {lhs: 16}
  test: {sobol: 32}
  noise: {sd: 2}

simulator:
  python: solar_panel.py:linear_panel
  vectorised: true
  design: {lhs: 160}

trials: {count: 40}
