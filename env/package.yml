# Builds the conda package of `make package`.
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build
  - python=3.12
