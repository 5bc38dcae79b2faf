#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/bytes.hpp"

namespace deepassay {

using Shape = std::vector<std::int64_t>;

std::size_t element_count(const Shape& shape);

/// Formats a shape as a project file writes it, such as "[28, 28, 1]".
std::string to_text(const Shape& shape);

enum class DType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
constexpr auto visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::u8:
      return visitor(std::uint8_t{});
    case DType::i8:
      return visitor(std::int8_t{});
    case DType::u16:
      return visitor(std::uint16_t{});
    case DType::i16:
      return visitor(std::int16_t{});
    case DType::u32:
      return visitor(std::uint32_t{});
    case DType::i32:
      return visitor(std::int32_t{});
    case DType::u64:
      return visitor(std::uint64_t{});
    case DType::i64:
      return visitor(std::int64_t{});
    case DType::f32:
      return visitor(float{});
    case DType::f64:
      break;
  }
  return visitor(double{});
}

template <class T>
consteval DType dtype_of() {
  auto dtype = DType::u8;
  while (!visit_dtype(dtype, [](auto zero) { return std::is_same_v<decltype(zero), T>; })) {
    if (dtype == DType::f64) throw std::logic_error("not an array element type");
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
  }
  return dtype;
}

std::size_t size_of(DType dtype);

/// Returns NumPy's kind and size, such as "u1" or "f4".
std::string dtype_code(DType dtype);
std::optional<DType> dtype_from_code(std::string_view code);

class RowSource;

/// Immutable numbers in C order. Copies share the memory.
class Array {
 public:
  Array() = default;

  template <class T>
  Array(Shape shape, std::vector<T> values) : dtype_(dtype_of<T>()), shape_(std::move(shape)) {
    if (values.size() != element_count(shape_))
      throw std::logic_error("array size and shape differ");
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    data_ = std::shared_ptr<const void>(owner, owner->data());
  }

  /// Shares `bytes`, which are in this machine's byte order. A large unaligned array, such as a zip
  /// member, is not copied to align it, so values() cannot be used on it.
  static Array from_bytes(DType dtype, Shape shape, const Bytes& bytes);

  /// Returns an array whose rows are fetched when they are read, as images are from their files.
  /// Reading it by rows takes little memory, but bytes() and values() may have to load it whole.
  static Array from_rows(DType dtype, Shape shape, std::shared_ptr<const RowSource> source);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::size_t size() const { return data_ || source_ ? element_count(shape_) : 0; }
  bool empty() const { return size() == 0; }
  std::size_t rows() const { return shape_.empty() ? 0 : static_cast<std::size_t>(shape_[0]); }
  Shape row_shape() const { return {shape_.begin() + (shape_.empty() ? 0 : 1), shape_.end()}; }

  std::string_view bytes() const;
  Bytes row_bytes(std::size_t row) const;
  /// This is null unless the array is from_rows().
  const RowSource* source() const { return source_.get(); }
  /// Returns digest_of(bytes()).
  std::string digest() const;

  template <class T>
  std::span<const T> values() const {
    if (!empty() && dtype_of<T>() != dtype_) throw std::logic_error("array read as another type");
    if (!is_aligned()) throw std::logic_error("unaligned array read in place");
    return {reinterpret_cast<const T*>(bytes().data()), size()};
  }

  /// Fills `out` with the elements from `first` on.
  void copy_as_float(std::size_t first, std::span<float> out) const;
  std::vector<float> to_floats() const;

  /// Returns the same elements in another shape of that size.
  Array reshaped(Shape shape) const;
  /// Returns a copy of these rows, or a view of them if they are many and have a source.
  Array select(std::span<const std::size_t> rows) const;
  /// Returns a float copy whose axis i is this array's axis `order[i]`.
  Array transposed(const std::vector<std::size_t>& order) const;

 private:
  bool is_aligned() const;

  DType dtype_ = DType::f32;
  Shape shape_;
  std::shared_ptr<const void> data_;
  std::shared_ptr<const RowSource> source_;
};

}  // namespace deepassay
