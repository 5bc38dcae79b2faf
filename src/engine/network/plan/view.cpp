#include "engine/network/plan/view.hpp"

#include <ATen/TensorUtils.h>

#include <algorithm>
#include <numeric>

namespace deepassay::engine {

View View::contiguous(std::size_t slot, const Shape& shape) {
  View view{slot, shape, shape};
  std::exclusive_scan(shape.rbegin(), shape.rend(), view.strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return view;
}

bool View::is_contiguous() const {
  const Shape plain = contiguous(slot, shape).strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != plain[axis]) return false;
  }
  return true;
}

Shape View::memory_order() const {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t axis) { return strides[axis]; });
  return order;
}

std::vector<std::size_t> View::offsets(std::size_t axes) const {
  std::vector all{static_cast<std::size_t>(offset)};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::vector<std::size_t> finer;
    finer.reserve(all.size() * shape[axis]);
    for (const std::size_t start : all) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(start + (i * strides[axis]));
    }
    all = std::move(finer);
  }
  return all;
}

View View::permuted(const Shape& order) const {
  View view = *this;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

View View::sliced(std::size_t axis, std::int64_t first, std::int64_t count,
                  std::int64_t step) const {
  View view = *this;
  view.offset += first * strides[axis];
  view.shape[axis] = count;
  if (count > 1) view.strides[axis] *= step;
  return view;
}

std::optional<View> View::reshaped(const Shape& wanted) const {
  const auto found = at::detail::computeStride(shape, strides, at::IntArrayRef(wanted));
  if (!found) return std::nullopt;
  return View{slot, wanted, *found, offset};
}

Shape with_axis_last(std::size_t rank, std::size_t axis) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  const auto moved = order.begin() + static_cast<std::ptrdiff_t>(axis);
  std::rotate(moved, moved + 1, order.end());
  return order;
}

Shape inverse_order(const Shape& order) {
  Shape inverse(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

}  // namespace deepassay::engine
