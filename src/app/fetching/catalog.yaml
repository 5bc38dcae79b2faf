# What `deepassay data fetch` downloads. A file's address is `url` and its name.
mnist:
  credit: MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges
  url: https://storage.googleapis.com/cvdf-datasets/mnist/
  files:
    train-images-idx3-ubyte.gz: 440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609
    train-labels-idx1-ubyte.gz: 3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c
    t10k-images-idx3-ubyte.gz: 8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6
    t10k-labels-idx1-ubyte.gz: f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6
cifar10:
  credit: CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton
  url: https://www.cs.toronto.edu/~kriz/
  files:
    cifar-10-binary.tar.gz: c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
  unpack: files
imdb:
  credit: the Large Movie Review Dataset, by Andrew Maas and others (ACL 2011)
  url: https://ai.stanford.edu/~amaas/data/sentiment/
  files:
    aclImdb_v1.tar.gz: c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe
  unpack: reviews
