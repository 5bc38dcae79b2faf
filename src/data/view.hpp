#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "data/dataset.hpp"

namespace deepassay {

/// Gaussian noise on the first input of some rows. It is redrawn from the row's stream whenever
/// the row is read, so it is the same in every epoch and takes no memory.
struct InputNoise {
  Stream stream{0};
  /// One flag for each row of the data set.
  std::vector<bool> rows;
  /// The noise's standard deviation is this times the sample's, or each column's where given.
  float relative_deviation = 0;
  std::vector<float> column_deviations;
};

/// Rows of a data set with targets of their own. Edits change a view; the inputs are never copied.
struct DataView {
  std::shared_ptr<const Dataset> data;
  std::vector<std::size_t> rows;
  std::vector<float> targets;
  std::vector<InputNoise> noise;
  std::shared_ptr<const Augmentation> augmentation;

  static DataView of(std::shared_ptr<const Dataset> data);
  static DataView of(std::shared_ptr<const Dataset> data, std::size_t first, std::size_t end);

  std::size_t size() const { return rows.size(); }
  std::span<const float> target(std::size_t position) const;
  /// Returns the view of these positions, which may repeat.
  DataView select(std::span<const std::size_t> positions) const;
  /// Writes the preprocessed samples at these positions one after another. They are augmented only
  /// with `draws`, the stream of a training step.
  void gather(std::size_t input, std::span<const std::size_t> positions, std::span<float> batch,
              std::optional<Stream> draws = {}) const;
  /// Writes the target at `position`, augmented to match what gather() gives for these `draws`.
  void read_target(std::size_t position, std::span<float> out, std::optional<Stream> draws) const;
};

/// Returns first, first + 1, ..., end - 1.
std::vector<std::size_t> index_range(std::size_t first, std::size_t end);

}  // namespace deepassay
