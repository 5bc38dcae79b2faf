#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "data/augment.hpp"
#include "data/preprocess.hpp"

namespace deepassay {

/// The samples for one input of a model. They keep their file's type until a batch is made.
struct Input {
  /// Each row is one sample.
  Array values;
  std::vector<PreprocessStep> steps;
  /// Marks the columns that hold ids or categories; empty where the source does not tell.
  std::vector<bool> categorical;
  /// The rows of `values` that are in the set, in the set's order. Empty means all rows.
  std::vector<std::size_t> picked;

  /// Whether every column holds ids or categories.
  bool holds_only_ids() const {
    return !categorical.empty() && std::ranges::count(categorical, false) == 0;
  }
  std::size_t rows() const { return picked.empty() ? values.rows() : picked.size(); }
  std::size_t stored_row(std::size_t row) const { return picked.empty() ? row : picked[row]; }
  /// This is for prefetching, and is empty for a row that is not in memory.
  std::string_view stored_bytes(std::size_t row) const;
  /// The number of values in one sample after preprocessing.
  std::size_t sample_size() const;
  /// Writes the preprocessed sample, augmented first if `augmentation` is given.
  void read(std::size_t row, std::span<float> sample, const Augmentation* augmentation = nullptr,
            Stream draws = Stream(0)) const;
};

struct ColumnSummary {
  std::vector<double> mean;
  std::vector<double> deviation;
  /// True for a column that is marked as categorical, or that holds only 0 and 1 before
  /// preprocessing.
  std::vector<bool> categorical;
};

/// Describes each element of the preprocessed samples.
ColumnSummary summarize_columns(const Input& input);

/// Returns the least and the largest of the preprocessed values.
std::pair<float, float> value_range(const Input& input);

/// Returns a hash of each preprocessed sample.
std::vector<std::uint64_t> sample_hashes(const Input& input);

/// Inputs and targets, immutable and shared by all instances.
class Dataset {
 public:
  /// `targets` has Task::target_width() numbers a row.
  Dataset(std::vector<Input> inputs, std::vector<float> targets);

  std::size_t rows() const { return inputs_[0].rows(); }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<float>& targets() const { return targets_; }
  std::size_t target_width() const { return targets_.size() / rows(); }
  /// Identifies the content and its preprocessing.
  const std::string& digest() const { return digest_; }

 private:
  std::vector<Input> inputs_;
  std::vector<float> targets_;
  std::string digest_;
};

struct NamedSet {
  std::string name;
  std::shared_ptr<const Dataset> data;
};

}  // namespace deepassay
