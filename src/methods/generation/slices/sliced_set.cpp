#include "methods/generation/slices/sliced_set.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "formats/python_string.hpp"
#include "methods/generation/sequences.hpp"

namespace deepassay::generation {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// A date is round if it is a whole day, hour or minute.
std::span<const double> round_steps(const Feature& feature) {
  static constexpr std::array<double, 4> seconds{86400, 3600, 60, 1};
  return std::span(seconds).first(feature.is_date ? seconds.size() : 0);
}

stats::BinnedFeature binned(const SliceFeature& feature, const MeasuredSet& measured) {
  const std::vector<double> values = feature.values_of(measured);
  if (feature.kind != SliceFeature::Kind::number) return stats::bin_categories(values);
  return stats::bin_numbers(values, round_steps(feature.feature));
}

/// A name that is no number is quoted, so that it stands out from our own words.
std::string level_words(const std::string& level) {
  return level.find_first_not_of("-.0123456789") == std::string::npos ? level : quote(level);
}

std::string range_words(const Condition& condition) {
  const Feature& feature = condition.by.feature;
  const auto of = [&](double value) { return condition.by.value_words(value); };
  const double low = condition.low;
  const double high = condition.high;
  if (condition.only_value) return of(*condition.only_value);
  if (std::isinf(low) && std::isinf(high)) return "not missing";
  if (feature.is_date) {
    if (std::isinf(low)) return "before " + of(high);
    return of(low) + " or later" + (std::isinf(high) ? "" : ", but before " + of(high));
  }
  if (std::isinf(high)) return "at least " + of(feature.whole ? std::ceil(low) : low);
  if (!feature.whole)
    return std::isinf(low) ? "below " + of(high) : of(low) + " to under " + of(high);
  const std::string last = of(std::ceil(high) - 1);
  return std::isinf(low) ? "at most " + last : of(std::ceil(low)) + " to " + last;
}

std::string pandas_literal(const SliceFeature& own, double value) {
  // pandas reads a column of these words as Booleans.
  const auto is_boolean = [](const std::string& word) {
    return to_lower(word) == "true" || to_lower(word) == "false";
  };
  if (!own.feature.levels.empty() && std::ranges::all_of(own.feature.levels, is_boolean))
    return to_lower(own.value_words(value)) == "true" ? "True" : "False";
  const bool is_text = own.feature.is_date || !own.feature.levels.empty();
  return is_text ? python_string(own.value_words(value)) : format_number(value);
}

}  // namespace

std::string Condition::words() const {
  const Feature& feature = by.feature;
  const std::string name = feature.words.empty() ? printable(feature.name) : feature.words;
  if (by.kind == SliceFeature::Kind::word) return "the text has the word " + quote(feature.name);
  if (by.kind == SliceFeature::Kind::missing) return name + " is missing";
  if (by.kind == SliceFeature::Kind::category)
    return name + " is " + level_words(by.value_words(low));
  const std::string range = range_words(*this) + (feature.unit.empty() ? "" : " " + feature.unit);
  if (end && !feature.ends.at(*end).empty())
    return fmt::format("{} ({} {})", feature.ends.at(*end), name, range);
  return name + " is " + range;
}

std::optional<std::string> Condition::pandas_test(const Genome& member) const {
  const SliceFeature own{by.kind, by.column.value_or(by.feature)};
  if (own.feature.source != Feature::Source::column) return std::nullopt;
  const std::string column = "df[" + python_string(own.feature.name) + "]";
  const auto literal = [&](double value) { return pandas_literal(own, value); };
  // By default, pandas takes these two for words.
  Names marks;
  for (const std::string& mark : own.feature.blanks) {
    if (mark == "?" || mark == "-") marks.push_back(python_string(mark));
  }
  if (by.kind == SliceFeature::Kind::missing) {
    if (marks.empty()) return column + ".isna()";
    return fmt::format("({0}.isna() | {0}.isin([{1}]))", column, join_words(marks, ", "));
  }
  if (by.kind == SliceFeature::Kind::category)
    return fmt::format("({} == {})", column, literal(own.value_of(member)));
  std::string values = column;
  if (own.feature.is_date || !marks.empty()) {
    values = fmt::format("pd.to_{}({}{}{})", own.feature.is_date ? "datetime" : "numeric", column,
                         own.feature.is_day_first ? ", dayfirst=True" : "",
                         marks.empty() ? "" : ", errors=\"coerce\"");
  }
  Names tests;
  if (!std::isinf(low)) tests.push_back(fmt::format("({} >= {})", values, literal(low)));
  if (!std::isinf(high)) tests.push_back(fmt::format("({} < {})", values, literal(high)));
  return tests.empty() ? column + ".notna()" : join_words(tests, " & ");
}

bool Slice::holds(const Genome& genome) const {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    return condition.holds(condition.by.value_of(genome));
  });
}

SlicedSet::SlicedSet(const MappedSet& set) : mapped(set), features(slice_features(set.measured)) {
  const MeasuredSet& measured = mapped.measured;
  const Task& task = mapped.subject().task;
  problem_.workers = measured.context.workers;
  problem_.is_sequence = series_layout(mapped.subject(), mapped.settings().set).has_value();
  problem_.fails.resize(measured.rows.size());
  for (std::size_t i = 0; task.classes > 2 && i < measured.rows.size(); ++i) {
    const auto label = static_cast<std::uint16_t>(mapped.target(measured.rows[i])[0]);
    problem_.answers.push_back({label, label});
  }
  for (const MappedSet::Failure& failure : mapped.failures) {
    problem_.fails[failure.position] = 1;
    if (task.classes > 2)
      problem_.answers[failure.position][1] = static_cast<std::uint16_t>(failure.prediction.at(0));
  }
  problem_.features.resize(features.size());
  for_each_index(features.size(), problem_.workers,
                 [&](std::size_t i) { problem_.features[i] = binned(features[i], measured); });
  for (stats::WeakSlice& found : stats::find_weak_slices(problem_)) {
    Slice& slice = slices.emplace_back();
    Names clauses;
    for (const stats::BinRange& range : found.ranges)
      clauses.push_back(slice.conditions.emplace_back(condition_of(range)).words());
    slice.description = join_words(clauses);
    for (const std::vector<stats::BinRange>& ranges : found.merged) {
      clauses.clear();
      for (const stats::BinRange& range : ranges) clauses.push_back(condition_of(range).words());
      slice.overlapping.push_back(join_words(clauses));
    }
    if (const auto confusion = found.confusion) {
      const auto [label, taken_for] = *confusion;
      slice.conditions = {{features[0], static_cast<double>(label), label + 1.0}};
      slice.taken_for = taken_for;
      slice.description = fmt::format("{} is taken for {}", level_words(task.class_name(label)),
                                      level_words(task.class_name(taken_for)));
    }
    slice.found = std::move(found);
  }
}

Condition SlicedSet::condition_of(const stats::BinRange& range) const {
  const stats::BinnedFeature& bins = problem_.features[range.feature];
  Condition condition{features[range.feature]};
  if (!bins.is_ordered) {
    condition.low = bins.edges[range.first];
    condition.high = std::nextafter(condition.low, unbounded);
    return condition;
  }
  condition.low = range.first > 0 ? bins.edges[range.first - 1] : -unbounded;
  condition.high = range.last + 1 < bins.count ? bins.edges[range.last] : unbounded;
  std::vector<double> values = condition.by.values_of(mapped.measured);
  const std::size_t all = values.size();
  std::erase_if(values, [&](double value) { return !condition.holds(value); });
  const auto [least, most] = std::ranges::minmax(values);
  if (least == most) condition.only_value = least;
  // An edge may lie far out in a gap of the data, and would then claim values that no row has.
  const Feature& feature = condition.by.feature;
  const double reach = std::max((most - least) / 4, feature.whole ? 1.0 : 0.0);
  if (reach > 0 && std::isfinite(condition.low) && condition.low < least - reach)
    condition.low = stats::roundest_between(least - reach, least, round_steps(feature));
  if (reach > 0 && std::isfinite(condition.high) && condition.high > most + reach)
    condition.high = stats::roundest_between(most, most + reach, round_steps(feature));
  if (2 * values.size() <= all && std::isinf(condition.low) != std::isinf(condition.high))
    condition.end = std::isinf(condition.low) ? 0 : 1;
  return condition;
}

std::vector<std::size_t> SlicedSet::members(const Slice& slice) const {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < problem_.fails.size(); ++i) {
    if (slice.found.holds(problem_, i)) places.push_back(i);
  }
  return places;
}

stats::Contrast SlicedSet::contrast(const Slice& slice, const Outcomes& outcomes) const {
  stats::Contrast counts;
  for (std::size_t i = 0; i < problem_.fails.size(); ++i) {
    const std::size_t row = mapped.measured.rows[i];
    if (slice.taken_for && problem_.answers[i][0] == *slice.taken_for) continue;
    const bool fails = slice.taken_for
                           ? outcomes.classes[row] == *slice.taken_for
                           : outcomes.error(mapped.subject().task, row, mapped.target(row)) >
                                 mapped.threshold.value_or(0);
    (slice.found.holds(problem_, i) ? counts.inside : counts.outside) += {1, fails ? 1.0 : 0.0};
  }
  return counts;
}

}  // namespace deepassay::generation
