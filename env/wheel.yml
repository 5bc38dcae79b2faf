# Packs the wheel of `make wheel`.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - setuptools
  - wheel
