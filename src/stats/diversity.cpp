#include "stats/diversity.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <unordered_set>

#include "core/error.hpp"
#include "stats/distributions.hpp"

namespace deepassay::stats {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

double freedom_of(const InputSamples& original, const InputSamples& mutant) {
  return static_cast<double>(original.instances() + mutant.instances() - 2);
}

/// Returns the absolute value of Cohen's d on each input.
std::vector<double> effects_of(const InputSamples& original, const InputSamples& mutant,
                               double least_gap) {
  const double freedom = freedom_of(original, mutant);
  std::vector<double> effects(original.inputs());
  for (std::size_t i = 0; i < effects.size(); ++i) {
    const double gap = std::abs(original.mean(i) - mutant.mean(i));
    if (gap < least_gap) continue;
    effects[i] = std::isfinite(gap)
                     ? standardized(gap, (original.squares(i) + mutant.squares(i)) / freedom)
                     : std::numeric_limits<double>::infinity();
  }
  return effects;
}

DVector at_least(const std::vector<double>& effects, double critical) {
  DVector bits(effects.size());
  for (std::size_t i = 0; i < effects.size(); ++i) bits[i] = effects[i] >= critical;
  return bits;
}

/// Returns the Benjamini-Hochberg threshold. The search stops when as many inputs pass the
/// threshold as it assumes, which takes a few quantiles in place of a p-value for each input.
double discovery_limit(std::vector<double> effects, double freedom, double statistic_scale) {
  const auto inputs = static_cast<double>(effects.size());
  const auto limit_for = [&](std::size_t found) {
    return student_critical(significance_level * static_cast<double>(found) / inputs, freedom) /
           statistic_scale;
  };
  std::size_t found = effects.size();
  std::erase_if(effects, [least = limit_for(found)](double effect) { return effect < least; });
  std::ranges::sort(effects, std::greater<>());
  while (found > 0) {
    const double limit = limit_for(found);
    const auto passing = static_cast<std::size_t>(
        std::ranges::upper_bound(effects, limit, std::greater<>()) - effects.begin());
    if (passing >= found) return limit;
    found = passing;
  }
  return std::numeric_limits<double>::infinity();
}

/// A group of models that the inputs so far cannot tell apart.
using TiedModels = std::vector<const DVector*>;

std::vector<std::size_t> pairs_separated(const std::vector<TiedModels>& groups,
                                         std::size_t inputs) {
  std::vector<std::size_t> pairs(inputs);
  for (const TiedModels& group : groups) {
    if (group.size() < 2) continue;
    std::vector<std::size_t> ones(inputs);
    for (const DVector* member : group) {
      std::ranges::transform(ones, *member, ones.begin(),
                             [](std::size_t sum, bool bit) { return sum + (bit ? 1 : 0); });
    }
    for (std::size_t i = 0; i < inputs; ++i) pairs[i] += ones[i] * (group.size() - ones[i]);
  }
  return pairs;
}

std::vector<TiedModels> split_by(const std::vector<TiedModels>& groups, std::size_t input) {
  std::vector<TiedModels> parts(2 * groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const DVector* member : groups[i])
      parts[(2 * i) + ((*member)[input] ? 1 : 0)].push_back(member);
  }
  std::erase(parts, TiedModels());
  return parts;
}

}  // namespace

InputSamples::InputSamples(std::vector<std::vector<double>> outcomes)
    : outcomes_(std::move(outcomes)), means_(outcomes_.at(0).size()), squares_(means_.size()) {
  const std::vector<double>& first = outcomes_[0];
  for (const std::vector<double>& row : outcomes_) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      const double shifted = row[i] - first[i];
      means_[i] += shifted;
      squares_[i] += shifted * shifted;
    }
  }
  const auto count = static_cast<double>(instances());
  for (std::size_t i = 0; i < first.size(); ++i) {
    squares_[i] -= means_[i] * means_[i] / count;
    means_[i] = first[i] + (means_[i] / count);
  }
}

std::vector<double> InputSamples::on_input(std::size_t input) const {
  std::vector<double> values;
  values.reserve(outcomes_.size());
  for (const std::vector<double>& row : outcomes_) values.push_back(row[input]);
  return values;
}

DVectors d_vectors(const InputSamples& original, const InputSamples& mutant, KillRule rule) {
  rule.conventions.two_sided_kill = true;
  const std::vector<double> effects = effects_of(original, mutant, rule.least_difference);
  const double limit =
      discovery_limit(effects, freedom_of(original, mutant),
                      statistic_per_effect(original.instances(), mutant.instances()));
  DVectors vectors{
      at_least(effects, critical_effect(rule, original.instances(), mutant.instances())),
      at_least(effects, std::max(limit, least_effect_size))};
  for (std::size_t i = 0; rule.pairs_instances() && i < effects.size(); ++i) {
    vectors.published[i] =
        effects[i] > 0 && judge(original.on_input(i), mutant.on_input(i), rule).killed;
  }
  return vectors;
}

std::size_t count_distinct(std::span<const DVector* const> vectors) {
  std::unordered_set<DVector> distinct{DVector(vectors.empty() ? 0 : vectors[0]->size())};
  for (const DVector* vector : vectors) distinct.insert(*vector);
  return distinct.size();
}

std::optional<double> d_score(std::span<const DVector* const> vectors) {
  if (vectors.empty()) return std::nullopt;
  return static_cast<double>(count_distinct(vectors)) / static_cast<double>(vectors.size() + 1);
}

std::vector<TellingInput> most_telling_inputs(std::span<const DVector* const> vectors,
                                              std::size_t most) {
  std::vector<TellingInput> chosen;
  if (vectors.empty()) return chosen;
  const DVector original(vectors[0]->size());
  std::vector<TiedModels> groups{TiedModels(vectors.begin(), vectors.end())};
  groups[0].push_back(&original);
  while (chosen.size() < most) {
    const std::vector<std::size_t> pairs = pairs_separated(groups, original.size());
    const auto best = std::ranges::max_element(pairs);
    if (*best == 0) break;
    const auto input = static_cast<std::size_t>(best - pairs.begin());
    groups = split_by(groups, input);
    const auto has_bit = [&](const DVector* vector) { return (*vector)[input]; };
    chosen.push_back(
        {input, static_cast<std::size_t>(std::ranges::count_if(vectors, has_bit)), groups.size()});
  }
  return chosen;
}

std::string to_hex(const DVector& bits) {
  std::string text((bits.size() + 7) / 8 * 2, '0');
  for (std::size_t digit = 0; digit < text.size(); ++digit) {
    std::size_t value = 0;
    for (std::size_t i = 4 * digit; i < 4 * (digit + 1); ++i)
      value = (2 * value) + (i < bits.size() && bits[i] ? 1 : 0);
    text[digit] = hex_digits[value];
  }
  return text;
}

DVector from_hex(std::string_view text, std::size_t bits) {
  if (bits > 4 * text.size() || text.find_first_not_of(hex_digits) != std::string_view::npos)
    throw InputError("a d-vector is not {} bits in hexadecimal", bits);
  DVector vector(bits);
  for (std::size_t i = 0; i < bits; ++i)
    vector[i] = (hex_digits.find(text[i / 4]) & (8U >> (i % 4))) != 0;
  return vector;
}

}  // namespace deepassay::stats
