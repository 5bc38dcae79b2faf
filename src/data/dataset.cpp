#include "data/dataset.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <ranges>

#include "core/hash.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/row_source.hpp"

namespace deepassay {
namespace {

std::string digest_of_floats(std::span<const float> values) {
  return digest_of({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

bool keeps_shape(const Input& input) {
  return std::ranges::all_of(input.steps, [](const auto& step) { return step.to.empty(); });
}

/// Describes what turns the stored rows into the set's samples.
std::string describe_preparation(const Input& input) {
  std::string parts;
  for (const PreprocessStep& step : input.steps) {
    parts += fmt::format(",{} {}", static_cast<int>(step.kind), digest_of_floats(step.operands));
    if (!step.to.empty()) parts += to_text(step.from) + to_text(step.to);
  }
  if (!input.picked.empty()) parts += digest_of(fmt::format("{}", fmt::join(input.picked, " ")));
  return parts;
}

/// Returns what `compute` finds in all samples, which the store may have kept for a large set.
template <class Compute>
auto recalled(const Input& input, const std::string& question, const Compute& compute) {
  if (input.values.source() == nullptr) return compute();
  decltype(compute()) values;
  const std::string bytes =
      input.values.source()->recall(question + describe_preparation(input), [&] {
        values = compute();
        return std::string(reinterpret_cast<const char*>(values.data()),
                           std::span(values).size_bytes());
      });
  values.resize(bytes.size() / sizeof(values[0]));
  std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
  return values;
}

/// Keeps a running extreme for each element, which the compiler can vectorise.
DEEPASSAY_VECTORIZED
void widen_ranges(std::span<const float> sample, std::span<float> least, std::span<float> most) {
  for (std::size_t i = 0; i < sample.size(); ++i) {
    least[i] = std::min(least[i], sample[i]);
    most[i] = std::max(most[i], sample[i]);
  }
}

struct SampleSummary {
  std::uint64_t hash = 0;
  float least = std::numeric_limits<float>::max();
  float most = std::numeric_limits<float>::lowest();
};

/// Returns each sample's hash, and ranges that together cover all samples. A large set may have to
/// come from the disk, so one pass on all cores finds both.
std::vector<SampleSummary> summarize_samples(const Input& input) {
  return recalled(input, "samples", [&] {
    constexpr std::size_t block = 256;
    std::vector<SampleSummary> all(input.rows());
    const int workers = input.values.source() != nullptr ? usable_cores() : 1;
    for_each_index((all.size() + block - 1) / block, workers, [&](std::size_t index) {
      std::vector<float> sample(input.sample_size());
      SampleSummary& first = all[index * block];
      std::vector least(sample.size(), first.least);
      std::vector most(sample.size(), first.most);
      for (std::size_t row = index * block; row < std::min(all.size(), (index + 1) * block);
           ++row) {
        input.read(row, sample);
        widen_ranges(sample, least, most);
        all[row].hash = hash64(
            {reinterpret_cast<const char*>(sample.data()), std::span(sample).size_bytes()}, 0);
      }
      if (sample.empty()) return;
      first.least = std::ranges::min(least);
      first.most = std::ranges::max(most);
    });
    return all;
  });
}

/// Returns the mean of each element, then each sum of squared deviations, and then 1 for each that
/// is stored as only 0 and 1.
std::vector<double> column_moments(const Input& input) {
  const std::size_t width = input.sample_size();
  const bool may_be_binary = keeps_shape(input);
  std::vector<double> moments(2 * width);
  moments.resize(3 * width, may_be_binary ? 1 : 0);
  std::vector<float> stored(may_be_binary ? width : 0);
  std::vector<float> sample(width);
  for (std::size_t row = 0; row < input.rows(); ++row) {
    throw_if_interrupted();
    input.read(row, sample);
    input.values.copy_as_float(input.stored_row(row) * stored.size(), stored);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      if (stored[i] != 0 && stored[i] != 1) moments[(2 * width) + i] = 0;
    }
    // Welford's update keeps the deviation of a constant column exactly 0.
    for (std::size_t i = 0; i < width; ++i) {
      const double step = sample[i] - moments[i];
      moments[i] += step / static_cast<double>(row + 1);
      moments[width + i] += step * (sample[i] - moments[i]);
    }
  }
  return moments;
}

}  // namespace

std::string_view Input::stored_bytes(std::size_t row) const {
  if (values.source() != nullptr) return {};
  const std::string_view all = values.bytes();
  const std::size_t length = all.size() / values.rows();
  return all.substr(stored_row(row) * length, length);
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
  SampleSummary all;
  for (const SampleSummary& one : summarize_samples(input)) {
    all.least = std::min(all.least, one.least);
    all.most = std::max(all.most, one.most);
  }
  return {all.least, all.most};
}

ColumnSummary summarize_columns(const Input& input) {
  const std::vector<double> moments =
      recalled(input, "moments", [&] { return column_moments(input); });
  const std::size_t width = input.sample_size();
  ColumnSummary summary{std::vector<double>(width), std::vector<double>(width),
                        std::vector<bool>(width)};
  for (std::size_t i = 0; i < width; ++i) {
    summary.mean[i] = moments[i];
    summary.deviation[i] = std::sqrt(moments[width + i] / static_cast<double>(input.rows()));
    summary.categorical[i] = moments[(2 * width) + i] == 1 ||
                             (input.categorical.size() == width && input.categorical[i]);
  }
  return summary;
}

std::vector<std::uint64_t> sample_hashes(const Input& input) {
  std::vector<std::uint64_t> hashes;
  hashes.reserve(input.rows());
  for (const SampleSummary& one : summarize_samples(input)) hashes.push_back(one.hash);
  return hashes;
}

Dataset::Dataset(std::vector<Input> inputs, std::vector<float> targets)
    : inputs_(std::move(inputs)), targets_(std::move(targets)) {
  std::string parts = fmt::format("{} {}", rows(), digest_of_floats(targets_));
  for (const Input& input : inputs_) {
    parts += fmt::format(";{} {}{}", dtype_code(input.values.dtype()), input.values.digest(),
                         describe_preparation(input));
  }
  digest_ = digest_of(parts);
}

}  // namespace deepassay
