# The stand-alone Keras of TensorFlow 1, for the tests' saved models.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.6
  - keras=2.2.4
  - tensorflow=1.*
  - h5py=2
  - absl-py=0.*
