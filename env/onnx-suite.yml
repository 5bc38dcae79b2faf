# ONNX's own node tests. Only their files are used, so its dependencies are left out.
channels: [conda-forge, nodefaults]
dependencies:
  - onnx=1.20.0
