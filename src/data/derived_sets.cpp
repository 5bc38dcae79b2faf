#include "data/derived_sets.hpp"

#include "core/hash.hpp"
#include "core/row_source.hpp"
#include "data/sample_space.hpp"
#include "data/view.hpp"

namespace deepassay {
namespace {

/// The rows of two arrays, as floats if their types differ.
class JoinedRows : public RowSource {
 public:
  JoinedRows(Array first, Array second, DType dtype)
      : RowSource(first.rows() + second.rows(), element_count(first.row_shape()) * size_of(dtype)),
        first_(std::move(first)),
        second_(std::move(second)),
        dtype_(dtype) {}

  Bytes row(std::size_t index) const override {
    const Array& part = index < first_.rows() ? first_ : second_;
    const std::size_t own = index < first_.rows() ? index : index - first_.rows();
    if (part.dtype() == dtype_) return part.row_bytes(own);
    std::vector<float> values(row_size() / sizeof(float));
    part.copy_as_float(own * values.size(), values);
    return std::string(reinterpret_cast<const char*>(values.data()), row_size());
  }

 private:
  Array first_;
  Array second_;
  DType dtype_;
};

}  // namespace

Array stored_rows(const Input& input) {
  return input.picked.empty() ? input.values : input.values.select(input.picked);
}

Array joined(const Array& first, const Array& second) {
  Shape shape = first.shape();
  shape[0] += second.shape()[0];
  if (first.source() != nullptr || second.source() != nullptr) {
    const DType dtype = first.dtype() == second.dtype() ? first.dtype() : DType::f32;
    return Array::from_rows(dtype, shape, std::make_shared<JoinedRows>(first, second, dtype));
  }
  if (first.dtype() == second.dtype())
    return Array::from_bytes(first.dtype(), shape,
                             std::string(first.bytes()).append(second.bytes()));
  std::vector<float> values = first.to_floats();
  std::ranges::copy(second.to_floats(), std::back_inserter(values));
  return {shape, std::move(values)};
}

std::shared_ptr<const Dataset> rows_of(const Dataset& data, std::span<const std::size_t> rows) {
  std::vector<Input> inputs = data.inputs();
  for (Input& input : inputs) {
    std::vector<std::size_t> picked;
    for (const std::size_t row : rows) picked.push_back(input.stored_row(row));
    input.picked = std::move(picked);
  }
  std::vector<float> targets;
  for (const std::size_t row : rows) {
    const auto target =
        std::span(data.targets()).subspan(row * data.target_width(), data.target_width());
    targets.insert(targets.end(), target.begin(), target.end());
  }
  return std::make_shared<Dataset>(std::move(inputs), std::move(targets));
}

bool are_stored_alike(const Dataset& one, const Dataset& other) {
  return std::ranges::equal(
      one.inputs(), other.inputs(), [](const Input& left, const Input& right) {
        return element_count(left.values.row_shape()) == element_count(right.values.row_shape());
      });
}

std::shared_ptr<const Dataset> joined(const Dataset& first, const Dataset& second) {
  std::vector<Input> inputs = first.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].values = joined(stored_rows(inputs[i]), stored_rows(second.inputs()[i]));
    inputs[i].picked.clear();
  }
  std::vector<float> targets = first.targets();
  targets.insert(targets.end(), second.targets().begin(), second.targets().end());
  return std::make_shared<Dataset>(std::move(inputs), std::move(targets));
}

Names digests_of_rows(const Dataset& data) {
  Names digests(data.rows());
  for (std::size_t row = 0; row < data.rows(); ++row) {
    for (const Input& input : data.inputs()) {
      const std::vector<float> values = stored_samples(input, {&row, 1});
      digests[row] +=
          digest_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    }
  }
  return digests;
}

std::vector<std::size_t> first_rows(const Dataset& data, std::set<std::string> known) {
  const Names digests = digests_of_rows(data);
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < digests.size(); ++row) {
    if (known.insert(digests[row]).second) rows.push_back(row);
  }
  return rows;
}

std::vector<std::size_t> sampled_rows(std::size_t rows, std::size_t most, Stream stream) {
  std::vector<std::size_t> drawn =
      Random(stream).sample(index_range(0, rows), std::min(rows, most));
  std::ranges::sort(drawn);
  return drawn;
}

}  // namespace deepassay
