#pragma once

#include <cstddef>
#include <string_view>

namespace deepassay::mutation {

/// One of several processes that share a campaign's work without talking to each other.
struct Shard {
  /// The index counts from 0.
  std::size_t index = 0;
  std::size_t count = 1;

  /// Parses "K/N", where K starts at 1. Throws InputError for any other text.
  static Shard parse(std::string_view text);

  bool owns(std::size_t unit) const { return unit % count == index; }
};

}  // namespace deepassay::mutation
