# A real problem from tables: how thick must a board be to keep steel cool in a fire?
# The numbers are made up, by configs/thermal/make_tables.py.
name: thermal
seed: 1

inputs:
  fire: {range: [550, 1100], unit: °C}
  board: {range: [12, 40], unit: mm}
parameters:
  conductivity: {range: [0.08, 0.2], unit: W/m/K}
  film: {range: [20, 120], unit: W/m²/K}
outputs:
  steel: {unit: °C, index: time, index_unit: min}

experiments:
  train: {table: furnace_tests.csv}
  test: {fire: [950], board: [25, 30, 35]}
  noise: {sd: 2}  # of the thermocouples

simulator:
  table: simulator_runs.csv

questions:
  too_hot:
    chance: max(steel) > 550
    at: {board: [25, 30, 35]}
    over: {fire: {distribution: normal, mean: 950, sd: 30}}
    limit: 0.01
  peak:
    value: max(steel)
    at: {fire: [950], board: [30]}
