#include "data/dataset.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "core/hash.hpp"

namespace deepassay {
namespace {

std::string digest_of_floats(std::span<const float> values) {
  return digest_of({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

bool keeps_shape(const Input& input) {
  return std::ranges::all_of(input.steps, [](const auto& step) { return step.to.empty(); });
}

}  // namespace

std::string_view Input::stored_bytes(std::size_t row) const {
  const std::size_t length = values.bytes().size() / values.rows();
  return values.bytes().substr(stored_row(row) * length, length);
}

std::size_t Input::sample_size() const {
  for (const PreprocessStep& step : std::views::reverse(steps)) {
    if (!step.to.empty()) return element_count(step.to);
  }
  return values.size() / values.rows();
}

void Input::read(std::size_t row, std::span<float> sample, const Augmentation* augmentation,
                 Stream draws) const {
  const auto load = [&](std::span<float> stored) {
    values.copy_as_float(stored_row(row) * stored.size(), stored);
    if (augmentation != nullptr) augmentation->apply(draws, stored_row(row), stored, {});
  };
  if (keeps_shape(*this)) {
    load(sample);
    preprocess_in_place(steps, sample);
    return;
  }
  thread_local std::vector<float> buffer;
  buffer.resize(values.size() / values.rows());
  load(buffer);
  preprocess(steps, buffer);
  std::ranges::copy(buffer, sample.begin());
}

std::pair<float, float> value_range(const Input& input) {
  std::pair range(std::numeric_limits<float>::max(), std::numeric_limits<float>::lowest());
  std::vector<float> sample(input.sample_size());
  for (std::size_t row = 0; row < input.rows(); ++row) {
    input.read(row, sample);
    for (const float value : sample)
      range = {std::min(range.first, value), std::max(range.second, value)};
  }
  return range;
}

ColumnSummary summarize_columns(const Input& input) {
  const std::size_t width = input.sample_size();
  const std::size_t rows = input.rows();
  ColumnSummary summary{std::vector<double>(width), std::vector<double>(width),
                        std::vector<bool>(width, keeps_shape(input))};
  std::vector<float> sample(width);
  for (std::size_t row = 0; row < rows; ++row) {
    if (keeps_shape(input)) {
      input.values.copy_as_float(input.stored_row(row) * width, sample);
      for (std::size_t i = 0; i < width; ++i) {
        if (sample[i] != 0 && sample[i] != 1) summary.categorical[i] = false;
      }
    }
    input.read(row, sample);
    // Welford's update keeps the deviation of a constant column exactly 0.
    for (std::size_t i = 0; i < width; ++i) {
      const double step = sample[i] - summary.mean[i];
      summary.mean[i] += step / static_cast<double>(row + 1);
      summary.deviation[i] += step * (sample[i] - summary.mean[i]);
    }
  }
  for (std::size_t i = 0; i < width; ++i) {
    summary.deviation[i] = std::sqrt(summary.deviation[i] / static_cast<double>(rows));
    if (input.categorical.size() == width && input.categorical[i]) summary.categorical[i] = true;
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
      if (!step.to.empty()) parts += to_text(step.from) + to_text(step.to);
    }
    if (!input.picked.empty()) parts += digest_of(fmt::format("{}", fmt::join(input.picked, " ")));
  }
  digest_ = digest_of(parts);
}

}  // namespace deepassay
