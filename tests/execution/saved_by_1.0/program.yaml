inputs: {x: {range: [0, 1]}}
parameters: {k: {range: [0.001, 10], prior: log-uniform}}
outputs: [y]
experiments: {train: {table: measured.csv}}
simulator: {command: "wrap.sh {results}", keep_folders: false, design: {sobol: 4}}
