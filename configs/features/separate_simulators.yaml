# Two rigs test one spring, each with a simulator of its own, and share only its stiffness.
name: separate-simulators
seed: 1

inputs:
  mass: {range: [0.5, 3], unit: kg}
  rig: {levels: [static, bouncing]}
groups: rig
parameters:
  stiffness: {range: [140, 260], unit: N/m, truth: 200}
  preload: {range: [0, 4], unit: N, truth: 2}
  moving_mass: {range: [0, 0.3], unit: kg, truth: 0.1}
outputs:
  stretch: {unit: mm}
  period: {unit: s}

reality:
  python: springs.py:real_spring

experiments:
  train: {grid: 6}
  test: {mass: [0.75, 1.75, 2.75], rig: [static, bouncing]}
  noise:
    stretch: {sd: 1}
    period: {sd: 0.002}

simulator:
  by_group:
    static:
      python: springs.py:stretch
      takes: [mass, stiffness, preload]
      gives: [stretch]
      design: {lhs: 40}
    bouncing:
      python: springs.py:period
      takes: [mass, stiffness, moving_mass]
      gives: [period]
      design: {lhs: 40}

methods: [gp]
trials: {count: 40}
