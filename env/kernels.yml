# The libraries of matrix products that bench/kernels.py times beside ours.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy
  - onednn
  - libxsmm=1.17  # Version 2.0 needs glibc 2.38.
