# Categories: a rod's metal is an input, and the law by which it cools is a parameter.
name: categories
seed: 1

inputs:
  minutes: {range: [0, 30], unit: min}
  metal: {levels: [aluminium, copper, steel]}
parameters:
  film: {range: [6, 16], unit: W/(m² K), truth: 11}
  law: {levels: [forced, laminar, turbulent], truth: laminar}
outputs:
  excess: {unit: K}

reality:
  python: cooling.py:rod
  constants: {film: 11, law: laminar}

experiments:
  train: {minutes: [2, 6, 12, 20, 30], metal: [aluminium, copper, steel]}
  test: {minutes: [4, 16, 25], metal: [aluminium, copper, steel]}
  noise: {sd: 0.1}

simulator:
  python: cooling.py:rod
  design: {lhs: 180}

methods:
  - gp
  - {name: exact, preset: gp, discrepancy: none}
trials: {count: 40}
