# Keras, TensorFlow, PyTorch, ONNX Runtime and others: the oracles of the tests, the peers in bench/.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - tensorflow-cpu=2.19
  - tf-keras=2.19
  - keras=3.15
  - pytorch-cpu=2.10
  - scikit-learn
  - scipy
  - onnx=1.20
  - onnxruntime=1.24
  - onnxscript=0.5
  - pillow
  - pyyaml
