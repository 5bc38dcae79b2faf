#include "training/trials/table.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "data/view.hpp"

namespace deepassay {
namespace {

std::string_view row_bytes(const Array& array, std::size_t row) {
  const std::size_t width = array.bytes().size() / array.rows();
  return array.bytes().substr(row * width, width);
}

/// Maps the bytes of each label to the first row that has it.
using FirstRows = std::map<std::string_view, std::size_t>;

std::size_t row_with_next_label(const FirstRows& labels, std::string_view label) {
  const auto next = labels.upper_bound(label);
  return (next == labels.end() ? labels.begin() : next)->second;
}

FirstRows distinct_labels(const DataTable& table) {
  FirstRows labels;
  for (std::size_t row = 0; row < table.y.rows(); ++row)
    labels.emplace(row_bytes(table.y, row), row);
  return labels;
}

Array array_of(DType dtype, const Shape& shape, std::span<const double> values) {
  return visit_dtype(dtype, [&](auto zero) {
    using Element = decltype(zero);
    std::vector<Element> elements(values.size());
    std::ranges::transform(values, elements.begin(),
                           [](double value) { return static_cast<Element>(value); });
    return Array(shape, std::move(elements));
  });
}

}  // namespace

std::vector<double> doubles_of(const Array& array) {
  std::vector<double> values(array.size());
  visit_dtype(array.dtype(), [&](auto element) {
    const std::string_view bytes = array.bytes();
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
      values[i] = static_cast<double>(element);
    }
  });
  return values;
}

void alter_labels(DataTable& table, std::size_t first, std::size_t end) {
  std::vector<std::size_t> sources = index_range(0, table.y.rows());
  FirstRows met;
  std::size_t changed = 0;
  for (std::size_t row = 0; row < end; ++row) {
    const bool is_new = met.emplace(row_bytes(table.y, row), row).second;
    if (is_new || row < first || met.size() == 1) continue;
    sources[row] = row_with_next_label(met, row_bytes(table.y, row));
    ++changed;
  }
  if (2 * changed < end - first) {
    const FirstRows all = distinct_labels(table);
    for (std::size_t row = first; row < end; ++row)
      sources[row] = row_with_next_label(all, row_bytes(table.y, row));
  }
  table.y = table.y.select(sources);
}

std::vector<std::size_t> first_appearances(const DataTable& table) {
  std::vector<std::size_t> rows;
  for (const auto& [label, row] : distinct_labels(table)) rows.push_back(row);
  std::ranges::sort(rows);
  return rows;
}

bool has_several_labels(const DataTable& table) { return distinct_labels(table).size() > 1; }

void reorder_elements(DataTable& table, std::span<const std::size_t> order) {
  const std::size_t width = size_of(table.x.dtype());
  std::string bytes(table.x.bytes().size(), '\0');
  char* out = bytes.data();
  for (std::size_t row = 0; row < table.x.rows(); ++row) {
    const std::string_view sample = row_bytes(table.x, row);
    for (const std::size_t element : order) out = std::copy_n(&sample[element * width], width, out);
  }
  table.x = Array::from_bytes(table.x.dtype(), table.x.shape(), Bytes(std::move(bytes)));
}

void rewrite_samples(DataTable& table, DType dtype,
                     const std::function<void(std::span<double>, std::size_t)>& rewrite) {
  std::vector<double> values = doubles_of(table.x);
  const std::size_t size = table.sample_size();
  for (std::size_t row = 0; row < table.x.rows(); ++row)
    rewrite(std::span(values).subspan(row * size, size), row);
  table.x = array_of(dtype, table.x.shape(), values);
}

Array spliced(const Array& whole, const Array& part, std::size_t first) {
  if (part.rows() == whole.rows()) return part;
  // A type only ever widens, so the other rows keep their values.
  const DType dtype = whole.dtype() == DType::f64 ? DType::f64 : part.dtype();
  const auto converted = [&](const Array& array) {
    return array.dtype() == dtype ? array : array_of(dtype, array.shape(), doubles_of(array));
  };
  std::string bytes(converted(whole).bytes());
  const Array rows = converted(part);
  bytes.replace(first * (bytes.size() / whole.rows()), rows.bytes().size(), rows.bytes());
  return Array::from_bytes(dtype, whole.shape(), Bytes(std::move(bytes)));
}

}  // namespace deepassay
