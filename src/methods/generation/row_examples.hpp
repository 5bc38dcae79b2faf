#pragma once

#include "methods/generation/slices/slice_features.hpp"

namespace deepassay::generation {

/// Shows the rows of a set to its user. The measured set and the features must outlive it.
class RowExamples {
 public:
  RowExamples(const MeasuredSet& measured, const std::vector<SliceFeature>& features);

  /// Gives a studied row's picture, the start of its text, or else some of its values, those of the
  /// features `first` before the others.
  report::Example at(std::size_t position, const std::string& caption,
                     std::span<const SliceFeature* const> first = {}) const;

  /// These are the columns that tell where a row of a CSV table comes from, each with a comma
  /// before it: the line or the index in its table, its file and its text, as far as it has those.
  std::string origin_header() const;
  std::string origin_cells(std::size_t row) const;

 private:
  std::size_t stored_row(std::size_t row) const {
    return stored_.picked.empty() ? row : stored_.picked[row];
  }

  const MeasuredSet& measured_;
  const RawSet& stored_;
  std::optional<Names> texts_;
  Names indices_;
  std::vector<const SliceFeature*> shown_;
};

}  // namespace deepassay::generation
