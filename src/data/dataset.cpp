#include "data/dataset.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/hash.hpp"

namespace deepassay {
namespace {

std::string digest_of_floats(std::span<const float> values) {
  return digest_of({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

}  // namespace

void Input::read(std::size_t row, std::span<float> sample) const {
  values.copy_as_float(row * sample.size(), sample);
  preprocess(steps, sample);
}

ColumnSummary summarize_columns(const Input& input) {
  const std::size_t width = input.sample_size();
  const std::size_t rows = input.values.rows();
  ColumnSummary summary{std::vector<double>(width), std::vector<double>(width),
                        std::vector<bool>(width, true)};
  std::vector<float> sample(width);
  for (std::size_t row = 0; row < rows; ++row) {
    input.values.copy_as_float(row * width, sample);
    for (std::size_t i = 0; i < width; ++i) {
      if (sample[i] != 0 && sample[i] != 1) summary.categorical[i] = false;
    }
    preprocess(input.steps, sample);
    // Welford's update keeps the deviation of a constant column exactly 0.
    for (std::size_t i = 0; i < width; ++i) {
      const double step = sample[i] - summary.mean[i];
      summary.mean[i] += step / static_cast<double>(row + 1);
      summary.deviation[i] += step * (sample[i] - summary.mean[i]);
    }
  }
  for (std::size_t i = 0; i < width; ++i) {
    summary.deviation[i] = std::sqrt(summary.deviation[i] / static_cast<double>(rows));
    if (!input.categorical.empty() && input.categorical[i]) summary.categorical[i] = true;
  }
  return summary;
}

Dataset::Dataset(std::vector<Input> inputs, std::vector<float> targets)
    : inputs_(std::move(inputs)), targets_(std::move(targets)) {
  std::string parts = fmt::format("{} {}", rows(), digest_of_floats(targets_));
  for (const Input& input : inputs_) {
    parts +=
        fmt::format(";{} {}", dtype_code(input.values.dtype()), digest_of(input.values.bytes()));
    for (const PreprocessStep& step : input.steps) {
      parts += fmt::format(",{} {}", static_cast<int>(step.kind), digest_of_floats(step.operands));
    }
  }
  digest_ = digest_of(parts);
}

}  // namespace deepassay
