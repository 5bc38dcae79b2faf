# Keras, TensorFlow, PyTorch and scikit-learn: the oracles of the tests and the peers in bench/.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - tensorflow-cpu=2.19
  - tf-keras=2.19
  - keras=3.15
  - pytorch-cpu=2.10
  - scikit-learn
  - scipy
