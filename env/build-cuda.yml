# What DEVICE=cuda takes in place of build.yml's libtorch and libonnx. The two must share a Protobuf.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.0=cuda129_mkl*
  - onnx=1.21
