# The oldest Keras whose files are read, for the tests' saved models.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.6
  - keras=2.0.6
  - tensorflow=1.*
  - h5py=2
  - absl-py=0.*
