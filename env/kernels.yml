# The libraries of matrix products that bench/kernels.py times beside ours.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy
  - onednn
  - libxsmm
