#pragma once

#include <map>
#include <vector>

#include "engine/network/pass.hpp"

namespace deepassay::engine {

/// A set of an embedding table's rows, which costs what its members cost.
class UsedRows {
 public:
  explicit UsedRows(std::size_t table_rows = 0) : is_used_(table_rows) {}

  const std::vector<std::size_t>& rows() const { return rows_; }
  std::size_t table_rows() const { return is_used_.size(); }

  void add(std::size_t row) {
    if (!is_used_[row]) rows_.push_back(row);
    is_used_[row] = true;
  }

  void clear() {
    for (const std::size_t row : rows_) is_used_[row] = false;
    rows_.clear();
  }

 private:
  std::vector<std::size_t> rows_;
  std::vector<bool> is_used_;
};

/// Maps an embedding table's gradient to the only rows in which it may not be 0.
using GradientRows = std::map<const c10::TensorImpl*, UsedRows>;

}  // namespace deepassay::engine
