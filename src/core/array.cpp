#include "core/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace deepassay {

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
  for (int index = 0; index <= static_cast<int>(DType::f64); ++index) {
    if (dtype_code(static_cast<DType>(index)) == code) return static_cast<DType>(index);
  }
  return std::nullopt;
}

Array Array::from_bytes(DType dtype, Shape shape, std::string bytes, std::size_t offset) {
  if (bytes.size() != offset + (element_count(shape) * size_of(dtype))) {
    throw std::logic_error("array size and shape differ");
  }
  if (offset % size_of(dtype) != 0) {
    bytes.erase(0, offset);
    offset = 0;
  }
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  Array array;
  array.dtype_ = dtype;
  array.shape_ = std::move(shape);
  array.data_ = std::shared_ptr<const void>(owner, owner->data() + offset);
  return array;
}

void Array::copy_as_float(std::size_t first, std::span<float> out) const {
  visit_dtype(dtype_, [&]<class T>(T /*zero*/) {
    const std::span<const T> source = values<T>().subspan(first, out.size());
    std::transform(source.begin(), source.end(), out.begin(),
                   [](T value) { return static_cast<float>(value); });
  });
}

std::vector<float> Array::to_floats() const {
  std::vector<float> floats(size());
  copy_as_float(0, floats);
  return floats;
}

}  // namespace deepassay
