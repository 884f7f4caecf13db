# A real problem: measurements and simulator runs come from tables, and there is no reality.
# The numbers here, of a tank that drains through a hole, are made up. Replace them with yours.
name: real-data
seed: 1

inputs:
  depth: {range: [0.1, 1], unit: m}
  hole: {range: [4, 12], unit: mm}
parameters:
  discharge: {range: [0.45, 0.85], prior: {distribution: normal, mean: 0.62, sd: 0.08}}
outputs:
  time: {unit: s}

experiments:
  train:
    table: measurements.csv
    columns: {time: drain time}  # name in the spec: heading in the table
  test:  # scored, as it has the output too. Leave `test` out to hold nothing back
    table: held_out.csv
    columns: {time: drain time}
  noise: {sd: 1.5}  # leave it out if you do not know it, or add a column time_sd

simulator:
  table: runs.csv

methods: [gp]
