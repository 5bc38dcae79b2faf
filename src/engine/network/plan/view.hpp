#pragma once

#include <optional>

#include "core/array.hpp"

namespace deepassay::engine {

/// Says where the cells of one sample of a value lie in a slot of the plan, as a strided tensor
/// does. Reshaping, transposing and slicing only change the view, and cost nothing in a pass.
struct View {
  std::size_t slot = 0;
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;

  static View contiguous(std::size_t slot, const Shape& shape);

  bool is_contiguous() const;
  /// Returns the axes from the outermost in memory to the innermost.
  Shape memory_order() const;
  /// Returns the offset of each index of the first `axes` axes, in row-major order.
  std::vector<std::size_t> offsets(std::size_t axes) const;

  /// Axis i of the result is axis order[i] of this view.
  View permuted(const Shape& order) const;
  View sliced(std::size_t axis, std::int64_t first, std::int64_t count,
              std::int64_t step = 1) const;
  /// Returns nothing if the cells would have to be copied.
  std::optional<View> reshaped(const Shape& wanted) const;
};

/// Returns the order of axes that moves one of them to the end.
Shape with_axis_last(std::size_t rank, std::size_t axis);
Shape inverse_order(const Shape& order);

}  // namespace deepassay::engine
