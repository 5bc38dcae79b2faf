#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/kernels/lanes.hpp"

// One matrix product that serves dense layers and convolutions, forwards and backwards. A row of
// the result depends on the same row of the left factor alone, to the last bit.
//
// Invariants. The right factor is packed into panels that are two vectors wide, each with the bias
// as its last row; the left factor is read in place through offsets. Every element is summed in
// ascending order of k, in slabs whose limits depend on the depth alone, and with the same fused or
// unfused operations in a tile of any height. That is why a sample's output does not depend on its
// batch. Loads and stores cover
// whole vectors: a row that is added to gets zeros past its end, and a row that is overwritten
// spills into the next one, which is written later, or into the target's `slack`.
namespace deepassay::engine {

enum class VectorSet : std::uint8_t { portable, avx2, avx512 };

/// The instruction sets that this processor has, with the widest last.
const std::vector<VectorSet>& usable_vector_sets();
VectorSet fastest_vector_set();

using Offsets = std::vector<std::size_t>;

/// Returns the `count` offsets 0, step, 2 * step and so on.
Offsets evenly(std::size_t count, std::size_t step);

/// Element (i, k) is values[rows[i] + columns[k]]. So windows of an image, or a transposed matrix,
/// are multiplied where they lie.
struct LeftFactor {
  const float* values;
  std::span<const std::size_t> rows;
  std::span<const std::size_t> columns;
};

/// Row i starts at values[rows[i]]. The array must be followed by `slack`.
struct ProductTarget {
  float* values;
  std::span<const std::size_t> rows;
  /// Rows that are added to may overlap. Rows that are overwritten must ascend, and what lies
  /// between them is lost.
  bool adds = false;
};

/// Element (k, j) is values[k * row_step + j * column_step].
struct MatrixView {
  std::span<const float> values;
  std::size_t rows;
  std::size_t columns;
  std::size_t row_step = columns;
  std::size_t column_step = 1;

  MatrixView transposed() const { return {values, columns, rows, column_step, row_step}; }
};

/// A copy of a matrix in the order in which products read it.
class RightFactor {
 public:
  explicit RightFactor(VectorSet vectors = fastest_vector_set()) : vectors_(vectors) {}

  /// `bias`, if not empty, is added to each row of a product that overwrites its target.
  void pack(const MatrixView& matrix, std::span<const float> bias = {});

  void multiply(const LeftFactor& left, const ProductTarget& target) const;

  /// Adds a product with a matrix that is used only once, and so is packed only if that pays. The
  /// matrix needs `slack`, and what was packed before is lost.
  void add_product(const LeftFactor& left, const MatrixView& matrix, float* sums,
                   std::span<const std::size_t> rows);

 private:
  VectorSet vectors_;
  std::size_t depth_ = 0;
  std::size_t width_ = 0;
  Buffer<float> panels_;
};

/// Adds each column's sum to `sums`. The matrix has as many columns, and needs `slack`.
void add_column_sums(std::span<const float> matrix, std::span<float> sums);

}  // namespace deepassay::engine
