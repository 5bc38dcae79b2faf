#include "project/sets/overlap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/hash.hpp"
#include "core/interrupt.hpp"
#include "core/random.hpp"
#include "data/derived_sets.hpp"

namespace deepassay {
namespace {

std::uint64_t hash_of(std::span<const float> values, std::uint64_t seed) {
  return hash64({reinterpret_cast<const char*>(values.data()), values.size_bytes()}, seed);
}

/// Hashes the preprocessed samples, so that their type on disk does not matter.
std::vector<std::uint64_t> input_hashes(const Dataset& data) {
  std::vector<std::uint64_t> hashes(data.rows());
  for (const Input& input : data.inputs()) {
    const std::vector<std::uint64_t> own = sample_hashes(input);
    for (std::size_t row = 0; row < hashes.size(); ++row)
      hashes[row] =
          hash64({reinterpret_cast<const char*>(&own[row]), sizeof(own[row])}, hashes[row]);
  }
  return hashes;
}

std::uint64_t with_label(std::uint64_t input_hash, const Dataset& data, std::size_t row) {
  return hash_of(std::span(data.targets()).subspan(row * data.target_width(), data.target_width()),
                 input_hash);
}

/// Returns a row's preprocessed values, with 0 in the place of ids and categories.
std::vector<float> measurements_of(const Dataset& data, std::size_t row) {
  std::vector<float> values;
  for (const Input& input : data.inputs()) {
    std::vector<float> sample(input.sample_size());
    if (!input.holds_only_ids()) input.read(row, sample);
    for (std::size_t i = 0; i < sample.size() && input.categorical.size() == sample.size(); ++i) {
      if (input.categorical[i]) sample[i] = 0;
    }
    values.insert(values.end(), sample.begin(), sample.end());
  }
  return values;
}

/// `matches` counts, for each value of a row, how many of the `others` rows share it. A detailed
/// row has two unique values, as measurements do, or as much information as an image.
bool is_detailed(const std::vector<std::size_t>& matches, std::size_t others) {
  // The sum treats correlated values as independent, so the threshold is set far above chance.
  constexpr double bits_of_an_image = 256;
  double bits = 0;
  for (const std::size_t count : matches)
    bits += std::log2(static_cast<double>(others + 1) / static_cast<double>(count + 1));
  return std::ranges::count(matches, 0) >= 2 || bits > bits_of_an_image;
}

}  // namespace

void Overlap::declare(Fields& fields) {
  fields("rows", rows, "The rows whose preprocessed inputs are also in the training set");
  fields("with_another_label", with_another_label, "Those of them that have another label there");
  fields("inputs", inputs, "All rows of the set");
  fields("by_chance", by_chance,
         "How many rows of an honest sample would repeat a training row with its label");
  fields("leak", is_leak, "Whether the repeats beyond those are enough to move the metric");
}

std::string Overlap::words() const {
  return fmt::format(
      "{} of the {} test rows {}{}", rows, inputs,
      rows == 1 ? "is also a training row" : "are also training rows",
      by_chance > 0 ? fmt::format(", where an honest sample would have about {}", by_chance) : "");
}

TrainingRows::TrainingRows(const Dataset& train)
    : train_(train),
      input_hashes_(input_hashes(train)),
      inputs_(input_hashes_.begin(), input_hashes_.end()) {
  for (std::size_t row = 0; row < train.rows(); ++row)
    ++samples_[with_label(input_hashes_[row], train, row)];
}

bool TrainingRows::are_copies(const Dataset& set, const std::vector<std::size_t>& rows,
                              const std::unordered_set<std::uint64_t>& their_inputs) const {
  // Ten repeated rows are each compared with 100 to 1,000 others. Fewer could not show that a value
  // is rare, and more would only cost time.
  constexpr std::size_t examined = 10;
  constexpr std::size_t least_others = 100;
  constexpr std::size_t most_others = 1000;
  // A few rows that repeat often, such as a blank image, are part of the data.
  if (rows.size() < examined) return false;
  std::vector<std::size_t> others;
  std::unordered_set<std::uint64_t> seen = their_inputs;
  for (std::size_t row = 0; row < train_.rows(); ++row) {
    if (seen.insert(input_hashes_[row]).second) others.push_back(row);
  }
  if (others.size() < least_others) return false;
  std::vector<std::vector<float>> values;
  for (const std::size_t position : sampled_rows(rows.size(), examined, Stream(0)))
    values.push_back(measurements_of(set, rows[position]));
  std::vector matches(examined, std::vector<std::size_t>(values[0].size()));
  const std::vector<std::size_t> drawn = sampled_rows(others.size(), most_others, Stream(0));
  for (const std::size_t position : drawn) {
    throw_if_interrupted();
    const std::vector<float> other = measurements_of(train_, others[position]);
    for (std::size_t row = 0; row < examined; ++row) {
      for (std::size_t i = 0; i < std::min(other.size(), values[row].size()); ++i)
        matches[row][i] += other[i] == values[row][i] ? 1 : 0;
    }
  }
  const auto detailed = std::ranges::count_if(
      matches, [&](const std::vector<std::size_t>& one) { return is_detailed(one, drawn.size()); });
  return static_cast<std::size_t>(detailed) * 2 > examined;
}

Overlap TrainingRows::overlap_of(const Dataset& set) const {
  Overlap overlap{.inputs = set.rows()};
  const std::vector<std::uint64_t> hashes = input_hashes(set);
  std::vector<std::size_t> repeated;
  std::unordered_set<std::uint64_t> repeated_inputs;
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    if (!inputs_.contains(hashes[row])) continue;
    ++overlap.rows;
    if (!samples_.contains(with_label(hashes[row], set, row))) {
      ++overlap.with_another_label;
    } else if (repeated_inputs.insert(hashes[row]).second) {
      repeated.push_back(row);
    }
  }
  // A new row repeats a training row about as often as a training row repeats another. This is Good
  // and Turing's estimate, with Esty's variance.
  const auto occurring = [&](std::size_t times) {
    return static_cast<double>(std::ranges::count_if(
        samples_, [&](const auto& sample) { return sample.second == times; }));
  };
  const auto known = static_cast<double>(train_.rows());
  const auto size = static_cast<double>(set.rows());
  const double repeating = 1 - (occurring(1) / known);
  const double variance =
      (size * repeating * (1 - repeating)) +
      (std::pow(size / known, 2) * ((occurring(1) * repeating) + (2 * occurring(2))));
  const double expected = size * repeating;
  overlap.by_chance = static_cast<std::size_t>(std::llround(expected));

  // In a set of n rows, sqrt(n) leaked rows can move a mean by about its standard error.
  const double enough = std::max(std::sqrt(size), size / 100);
  const auto same = static_cast<double>(overlap.rows - overlap.with_another_label);
  overlap.is_leak = set.digest() == train_.digest() ||
                    same - expected > std::max(enough, 4 * std::sqrt(variance));
  // Rows that were copied before the split, as by oversampling, repeat in the training set too.
  // Unlike inputs that come up again by chance, they never have another label.
  if (!overlap.is_leak && same > enough && samples_.size() * 100 <= inputs_.size() * 101 &&
      are_copies(set, repeated, repeated_inputs)) {
    overlap.by_chance = 0;
    overlap.is_leak = true;
  }
  return overlap;
}

std::optional<Overlap> test_overlap(const Subject& subject) {
  if (!subject.has_training_set) return std::nullopt;
  return TrainingRows(*subject.train()).overlap_of(*subject.test());
}

}  // namespace deepassay
