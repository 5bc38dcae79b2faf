#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "core/bytes.hpp"

namespace deepassay {

/// The rows of an array that is not in memory. Any number of threads may read them.
class RowSource {
 public:
  RowSource(std::size_t rows, std::size_t row_size) : rows_(rows), row_size_(row_size) {}
  virtual ~RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;

  std::size_t rows() const { return rows_; }
  /// The number of bytes in a row.
  std::size_t row_size() const { return row_size_; }

  virtual Bytes row(std::size_t index) const = 0;
  /// Returns digest_of(whole()), without holding all rows at once.
  virtual std::string digest() const;
  /// Returns all rows, which then stay in memory. Throws InputError if they are too many for that.
  virtual std::string_view whole() const;
  /// Returns what `compute` finds in the rows. A source with a cache may have kept that from an
  /// earlier command, so `question` must describe all else that it depends on.
  virtual std::string recall(const std::string& question,
                             const std::function<std::string()>& compute) const;

 private:
  std::size_t rows_;
  std::size_t row_size_;
  mutable std::once_flag loaded_;
  mutable std::string whole_;
};

}  // namespace deepassay
