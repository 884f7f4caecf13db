# An oil's viscosity, measured warm and predicted cold, where it leaves Arrhenius's law.
name: oil-beyond
seed: 1

inputs:
  temperature: {range: [285, 370], unit: K}
parameters:
  viscosity: {range: [20, 45], unit: mPa s, truth: 30}
  activation: {range: [2, 4]}
outputs:
  measured_viscosity: {unit: mPa s}

reality:
  python: models.py:vogel_oil
  vectorised: true

experiments:
  train: {temperature: [315, 320, 325, 330, 335, 340, 345, 350, 360, 370]}
  test: {temperature: [285, 290, 295, 300, 305, 310]}
  noise: {relative: 0.01}

simulator:
  python: models.py:arrhenius_oil
  vectorised: true
  design: {lhs: 60}

trials: {count: 40}
