# The frameworks that the Python package is tested with.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - tensorflow-cpu=2.19
  - tf-keras=2.19
  - keras=3.15
  - pytorch-cpu=2.10
  - torchvision
  - lightning
  - transformers
  - accelerate
  - datasets
  - timm
  - ipython
  - onnx=1.20
  - onnxruntime=1.24
  - scikit-learn
  - skl2onnx
  - pandas
  - pytest
  - pip
  - setuptools
