#include "core/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "core/hash.hpp"
#include "core/mapping.hpp"
#include "core/row_source.hpp"

namespace deepassay {
namespace {

class SelectedRows : public RowSource {
 public:
  SelectedRows(std::shared_ptr<const RowSource> all, std::span<const std::size_t> selected)
      : RowSource(selected.size(), all->row_size()),
        all_(std::move(all)),
        selected_(selected.begin(), selected.end()) {}

  Bytes row(std::size_t index) const override { return all_->row(selected_[index]); }

 private:
  std::shared_ptr<const RowSource> all_;
  std::vector<std::size_t> selected_;
};

void convert_to_floats(DType dtype, const char* source, std::span<float> out) {
  visit_dtype(dtype, [&]<class T>(T value) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      std::memcpy(&value, source + (i * sizeof(T)), sizeof(T));
      out[i] = static_cast<float>(value);
    }
  });
}

}  // namespace

std::size_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

std::string to_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::size_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return sizeof(zero); });
}

std::string dtype_code(DType dtype) {
  return visit_dtype(dtype, []<class T>(T /*zero*/) {
    if (std::is_floating_point_v<T>) return fmt::format("f{}", sizeof(T));
    return fmt::format("{}{}", std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
  });
}

std::optional<DType> dtype_from_code(std::string_view code) {
  // The codes are built once, because they are needed for every array of every store entry.
  static const auto codes = [] {
    std::array<std::string, static_cast<std::size_t>(DType::f64) + 1> all;
    for (std::size_t i = 0; i < all.size(); ++i) all.at(i) = dtype_code(static_cast<DType>(i));
    return all;
  }();
  const auto index = std::ranges::find(codes, code) - codes.begin();
  return index < std::ssize(codes) ? std::optional(static_cast<DType>(index)) : std::nullopt;
}

Array Array::from_bytes(DType dtype, Shape shape, const Bytes& bytes) {
  if (bytes.size() != element_count(shape) * size_of(dtype)) {
    throw std::logic_error("array size and shape differ");
  }
  Array array;
  array.dtype_ = dtype;
  array.shape_ = std::move(shape);
  const auto hold = [&](const Bytes& held) {
    array.data_ = std::shared_ptr<const void>(std::make_shared<Bytes>(held), held.view().data());
  };
  hold(bytes);
  if (!array.is_aligned() && bytes.size() < least_mapped_bytes) hold(std::string(bytes.view()));
  return array;
}

Array Array::from_rows(DType dtype, Shape shape, std::shared_ptr<const RowSource> source) {
  if (source->rows() * source->row_size() != element_count(shape) * size_of(dtype))
    throw std::logic_error("array size and shape differ");
  Array array;
  array.dtype_ = dtype;
  array.shape_ = std::move(shape);
  array.source_ = std::move(source);
  return array;
}

std::string_view Array::bytes() const {
  if (source_) return source_->whole();
  return {static_cast<const char*>(data_.get()), size() * size_of(dtype_)};
}

Bytes Array::row_bytes(std::size_t row) const {
  if (source_ && source_->rows() == rows()) return source_->row(row);
  const std::string_view all = bytes();
  const std::size_t length = all.size() / rows();
  return {source_ ? source_ : data_, all.substr(row * length, length)};
}

std::string Array::digest() const { return source_ ? source_->digest() : digest_of(bytes()); }

bool Array::is_aligned() const {
  return reinterpret_cast<std::uintptr_t>(data_.get()) % size_of(dtype_) == 0;
}

void Array::copy_as_float(std::size_t first, std::span<float> out) const {
  const std::size_t bytes_each = size_of(dtype_);
  if (!source_) {
    convert_to_floats(dtype_, static_cast<const char*>(data_.get()) + (first * bytes_each), out);
    return;
  }
  const std::size_t width = source_->row_size() / bytes_each;
  while (!out.empty()) {
    const std::size_t count = std::min(out.size(), width - (first % width));
    const Bytes row = source_->row(first / width);
    convert_to_floats(dtype_, &row.view()[first % width * bytes_each], out.first(count));
    first += count;
    out = out.subspan(count);
  }
}

Array Array::reshaped(Shape shape) const {
  if (element_count(shape) != size()) throw std::logic_error("array size and shape differ");
  Array array = *this;
  array.shape_ = std::move(shape);
  return array;
}

Array Array::select(std::span<const std::size_t> rows) const {
  const std::size_t length = element_count(row_shape()) * size_of(dtype_);
  Shape shape = shape_;
  shape.at(0) = std::ssize(rows);
  if (source_ && source_->rows() == this->rows() && rows.size() * length >= least_mapped_bytes)
    return from_rows(dtype_, shape, std::make_shared<SelectedRows>(source_, rows));
  std::string selected;
  selected.reserve(rows.size() * length);
  if (source_) {
    for (const std::size_t row : rows) selected += row_bytes(row).view();
  } else {
    const std::string_view all = bytes();
    for (const std::size_t row : rows) selected += all.substr(row * length, length);
  }
  return from_bytes(dtype_, shape, std::move(selected));
}

Array Array::transposed(const std::vector<std::size_t>& order) const {
  Shape shape;
  Shape steps;
  for (const std::size_t axis : order) {
    shape.push_back(shape_.at(axis));
    steps.push_back(static_cast<std::int64_t>(
        element_count({shape_.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape_.end()})));
  }
  const std::vector<float> source = to_floats();
  std::vector<float> moved(source.size());
  Shape place(shape.size());
  std::int64_t from = 0;
  for (float& value : moved) {
    value = source[from];
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += steps[axis];
      if (++place[axis] < shape[axis]) break;
      from -= steps[axis] * std::exchange(place[axis], 0);
    }
  }
  return {shape, std::move(moved)};
}

std::vector<float> Array::to_floats() const {
  std::vector<float> floats(size());
  copy_as_float(0, floats);
  return floats;
}

}  // namespace deepassay
