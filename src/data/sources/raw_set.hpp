#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/setting.hpp"

namespace deepassay {

/// An array with its origin, for messages.
struct SourcedArray {
  enum class Kind : std::uint8_t { array, table, images, audio, texts };
  /// For texts, this array has no elements.
  Array values;
  std::string source;
  Kind kind = Kind::array;
  /// This is set for a table; see Input::categorical.
  std::vector<bool> categorical;
  std::shared_ptr<const Names> texts;
  /// The file of each row, for images and clips that have one each.
  std::shared_ptr<const std::vector<Path>> files;

  /// Returns the shape of one sample.
  Shape sample_shape() const { return values.shape().size() < 2 ? Shape{1} : values.row_shape(); }
};

/// Holds another view of each row's first input, such as a side camera's, and its target offset.
struct OtherView {
  Array values;
  float target_offset = 0;
};

struct TableOrigin;

/// A set as its files hold it: with equally many rows everywhere, and only finite numbers.
struct RawSet {
  std::string name;
  std::string place;
  std::vector<SourcedArray> inputs;
  /// The rows of the inputs that are in the set. Empty means all rows; see Input::picked.
  std::vector<std::size_t> picked;
  /// There is one row of labels for each row of the set.
  SourcedArray labels;
  std::vector<OtherView> views;
  /// The columns of its table that were left out because they hold ids.
  Names columns_named_as_ids;
  /// These are set if the labels were words, or if the project names the classes.
  Names class_names;
  /// The names are the different words among this set's own labels, in sorted order. Nothing says
  /// yet that they are all of the model's classes.
  bool has_own_words = false;
  /// The label of each class, where the labels are numbers such as -1 and 1, and not indices.
  std::vector<float> class_labels;
  /// This is the test set, standing in for a training set that the project lacks.
  bool stands_in = false;
  /// This is null unless the set was read from a table.
  std::shared_ptr<const TableOrigin> table;

  std::size_t rows() const { return labels.values.rows(); }
  /// Returns the subset with these rows, which shares the inputs.
  RawSet select(const std::vector<std::size_t>& rows) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> problem, Args&&... args) const {
    throw InputError("{}: {}", place, fmt::format(problem, std::forward<Args>(args)...));
  }
};

}  // namespace deepassay
