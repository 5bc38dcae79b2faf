#pragma once

#include <string_view>
#include <utility>

#include "core/files.hpp"

namespace deepassay {

/// An open file that has no name of its own, or whose name a library must not interpret.
class Descriptor {
 public:
  /// Throws InputError if the file cannot be read.
  static Descriptor reading(const Path& path);
  /// Makes an empty file that vanishes when it is closed. Throws RunError.
  static Descriptor temporary();

  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;

  /// This path opens the same file again.
  Path path() const;
  /// Throws RunError if the disk is full.
  void append(std::string_view bytes) const;

 private:
  explicit Descriptor(int number) : number_(number) {}

  int number_;
};

}  // namespace deepassay
