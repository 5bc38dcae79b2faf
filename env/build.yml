# Everything that builds, tests and runs deepassay.
channels: [conda-forge, nodefaults]
dependencies:
  - cxx-compiler=2.0.0
  - gxx=15.3
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libtorch=2.14.1=cpu_mkl*
  - cli11=2.7
  - eigen=5.0
  - fast_float=8.1
  - fmt=12.1
  - hdf5=2.2=nompi*
  - icu=78
  - libarchive=3.8=lgpl*
  - libboost-headers=1.91
  - libcurl=8.23
  - libjpeg-turbo=3.2
  - libonnx=1.22
  - libpng=1.6
  - libsndfile=1.2
  - libzip=1.12
  - nlohmann_json=3.12
  - openssl=3.6
  - xxhash=0.8.3
  - yaml-cpp=0.8.0
  - zlib=1.3
  - gtest=1.17
  - rapidcheck=2023.4.13
