#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace deepassay {

/// Names a source of random numbers by its meaning, such as seed 0 / "shuffle" / epoch 3, so that
/// no draw depends on which other draws were made.
class Stream {
 public:
  explicit Stream(std::uint64_t key) : key_(key) {}

  Stream child(std::string_view meaning) const;
  Stream child(std::uint64_t number) const;
  std::uint64_t key() const { return key_; }

 private:
  std::uint64_t key_;
};

/// Draws from a stream with SplitMix64. The distributions are ours because the standard library's
/// differ between implementations, and stored instances must not.
class Random {
 public:
  explicit Random(Stream stream) : state_(stream.key()) {}

  std::uint64_t bits();
  /// Draws uniformly from [0, 1).
  double uniform();
  double between(double low, double high) { return low + ((high - low) * uniform()); }
  /// Draws uniformly from 0 to count - 1.
  std::size_t below(std::size_t count);
  /// Draws from the standard normal distribution.
  float normal();

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

  /// Draws `count` of the items without replacement.
  template <class T>
  std::vector<T> sample(std::vector<T> items, std::size_t count) {
    shuffle(items);
    items.resize(count);
    return items;
  }

 private:
  std::uint64_t state_;
  float spare_normal_ = 0;
  bool has_spare_normal_ = false;
};

}  // namespace deepassay
