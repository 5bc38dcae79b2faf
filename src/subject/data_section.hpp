#pragma once

#include <string>
#include <vector>

#include "formats/setting.hpp"

namespace deepassay {

/// An array with its origin, for messages.
struct SourcedArray {
  Array values;
  std::string source;
};

/// A set as its files hold it: with equally many rows everywhere, and only finite numbers.
struct RawSet {
  std::string name;
  std::string place;
  std::vector<SourcedArray> inputs;
  SourcedArray labels;
  /// For a table; see Input::categorical.
  std::vector<bool> categorical;
  Names columns_named_as_ids;
  /// Where the labels were words.
  Names class_names;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> problem, Args&&... args) const {
    throw InputError("{}: {}", place, fmt::format(problem, std::forward<Args>(args)...));
  }
};

/// Reads the `data:` section's files: "train", "test", then the others. Throws InputError.
std::vector<RawSet> read_sets(const Setting& data, const Path& folder, Names& warnings);

/// The shape of one sample of each input.
std::vector<Shape> sample_shapes(const RawSet& set);

}  // namespace deepassay
