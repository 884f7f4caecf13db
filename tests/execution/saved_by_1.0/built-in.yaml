inputs: {width: {range: [1, 8]}}
parameters: {sigma_a: {range: [0.004, 0.016]}, D: {range: [0.133, 0.533]}}
outputs: [reflected]
reality: {model: slab-transport, constants: {sigma_t: 1, c: 0.99}}
experiments: {train: {width: [2]}}
simulator: {model: slab-diffusion, design: {sobol: 4}}
