# Clang with libFuzzer, for `make fuzz`.
channels: [conda-forge, nodefaults]
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - python=3.12
