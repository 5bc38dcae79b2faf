#include "methods/generation/slices/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "methods/output_plan.hpp"
#include "stats/kill.hpp"

namespace deepassay::generation {
namespace {

constexpr std::size_t most_slice_examples = 6;
/// This many rows tell a slice's part of the training set to within a percent.
constexpr std::size_t most_training_rows_sliced = 20'000;

using Failures = std::vector<const MappedSet::Failure*>;

ConditionSummary summarise_condition(const Condition& condition) {
  ConditionSummary summary{condition.by.feature.name, condition.words()};
  if (condition.by.kind == SliceFeature::Kind::category)
    summary.level = condition.by.value_words(condition.low);
  if (condition.by.kind != SliceFeature::Kind::number) return summary;
  if (std::isfinite(condition.low)) summary.low = condition.low;
  if (std::isfinite(condition.high)) summary.high = condition.high;
  return summary;
}

Failures failures_of(const MappedSet& mapped, const Slice& slice,
                     std::span<const std::size_t> members) {
  Failures failures;
  for (const MappedSet::Failure& failure : mapped.failures) {
    if (std::ranges::binary_search(members, failure.position) &&
        (!slice.taken_for || failure.prediction.at(0) == static_cast<float>(*slice.taken_for)))
      failures.push_back(&failure);
  }
  return failures;
}

std::string mistake_of(const MappedSet& mapped, const MappedSet::Failure& failure) {
  return describe_failure(mapped.subject().task,
                          mapped.target(mapped.measured.rows[failure.position]), failure.prediction,
                          failure.error);
}

/// Returns nothing unless the failures mostly go one way, which hints at their cause.
std::optional<std::string> usual_mistake(const MappedSet& mapped, const Failures& failures) {
  const Task& task = mapped.subject().task;
  if (!task.is_regression() && !task.is_classification()) return std::nullopt;
  std::map<std::string, std::size_t> counts;
  for (const MappedSet::Failure* failure : failures) {
    const std::span<const float> target = mapped.target(mapped.measured.rows[failure->position]);
    const std::vector<float>& answer = failure->prediction;
    if (task.is_classification()) {
      ++counts["it answers " + quote(task.describe(answer))];
    } else {
      const bool is_low = std::accumulate(answer.begin(), answer.end(), 0.0) <
                          std::accumulate(target.begin(), target.end(), 0.0);
      ++counts[is_low ? "it predicts too low" : "it predicts too high"];
    }
  }
  const auto& [words, count] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (4 * count < (task.classes > 2 ? 2 : 3) * failures.size()) return std::nullopt;
  return fmt::format("In {} of these failures {}.",
                     count == failures.size() ? "all" : std::to_string(count), words);
}

std::optional<std::string> pandas_filter(const SlicedSet& sliced, const Slice& slice,
                                         const Genome& member) {
  std::vector<Condition> conditions = slice.conditions;
  if (sliced.mapped.settings().label) conditions.push_back({sliced.features[0]});
  Names tests;
  for (const Condition& condition : conditions) {
    const std::optional<std::string> test = condition.pandas_test(member);
    if (!test) return std::nullopt;
    tests.push_back(*test);
  }
  return "df[" + join_words(tests, " & ") + "]";
}

/// The failing rows come first.
std::string rows_table(const MappedSet& mapped, const RowExamples& examples,
                       std::span<const std::size_t> members, const Failures& failures) {
  const Task& task = mapped.subject().task;
  const auto cell = [&](std::span<const float> values) {
    if (task.is_segmentation()) return std::string();
    return task.is_regression() && values.size() == 1 ? fmt::format("{}", values[0])
                                                      : csv_text(task.describe(values));
  };
  std::string table = "row,fails,label,predicted" + examples.origin_header() + "\n";
  std::vector<bool> is_written(mapped.measured.rows.size());
  const auto add = [&](std::size_t position, const MappedSet::Failure* failure) {
    const std::size_t row = mapped.measured.rows[position];
    is_written[position] = true;
    table += fmt::format(
        "{},{},{},{}{}\n", row, failure != nullptr ? 1 : 0, cell(mapped.target(row)),
        failure != nullptr ? cell(failure->prediction) : "", examples.origin_cells(row));
  };
  for (const MappedSet::Failure* failure : failures) add(failure->position, failure);
  for (const std::size_t position : members) {
    if (!is_written[position]) add(position, nullptr);
  }
  return table;
}

/// Measures the training set by the features of the studied set's slices.
class TrainingSlices {
 public:
  explicit TrainingSlices(const SlicedSet& sliced)
      : studied_(sliced.mapped.measured),
        settings_(studied_.settings_for(Subject::train_index, most_training_rows_sliced)),
        measured_(studied_.context.with(settings_)),
        features_(slice_features(measured_, words_in(sliced))) {}

  /// Returns nothing if the training set lacks a feature, or if the slice is a stretch of time.
  std::optional<SliceInTraining> of(const Slice& slice) const {
    // If the training set lacks the studied class, the rows are of other classes.
    const float first_label =
        measured_.context.project.subject.train()->targets()[measured_.rows[0]];
    std::vector<bool> is_inside(
        measured_.rows.size(),
        !settings_.label || first_label == static_cast<float>(*settings_.label));
    for (const Condition& condition : slice.conditions) {
      const auto same = std::ranges::find_if(features_, [&](const SliceFeature& one) {
        return one.kind == condition.by.kind && one.feature.name == condition.by.feature.name;
      });
      if (same == features_.end() || same->feature.is_time) return std::nullopt;
      const std::vector<double> values = same->values_of(measured_);
      // Each set numbers the words of a column in its own way.
      const bool goes_by_name = same->kind == SliceFeature::Kind::category;
      const std::string level = goes_by_name ? condition.by.value_words(condition.low) : "";
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (goes_by_name ? same->value_words(values[i]) != level : !condition.holds(values[i]))
          is_inside[i] = false;
      }
    }
    const stats::FailureCount training{static_cast<double>(is_inside.size()),
                                       static_cast<double>(std::ranges::count(is_inside, true))};
    const stats::FailureCount studied{static_cast<double>(studied_.rows.size()),
                                      slice.found.contrast.inside.rows};
    const Subject& subject = measured_.context.project.subject;
    const bool is_class = slice.conditions.size() == 1 && slice.conditions[0].by.is_class();
    const bool is_rare_class =
        is_class && 2 * training.rate() * static_cast<double>(subject.task.classes) < 1;
    const bool is_rarer =
        2 * training.rate() < studied.rate() &&
        stats::Contrast{studied, training}.log_p() < std::log(stats::significance_level);
    const double fraction = training.failures / static_cast<double>(sampled_rows());
    return SliceInTraining{static_cast<std::size_t>(std::lround(
                               fraction * static_cast<double>(subject.train()->rows()))),
                           fraction, is_rarer || (is_rare_class && !settings_.label)};
  }

 private:
  static Names words_in(const SlicedSet& sliced) {
    Names words;
    for (const Slice& slice : sliced.slices) {
      for (const Condition& condition : slice.conditions) {
        const std::string& word = condition.by.feature.name;
        if (condition.by.kind == SliceFeature::Kind::word && std::ranges::count(words, word) == 0)
          words.push_back(word);
      }
    }
    return words;
  }

  /// With a studied class, only that class's part of the sample is measured.
  std::size_t sampled_rows() const {
    return std::min(most_training_rows_sliced, measured_.context.project.subject.train()->rows());
  }

  const MeasuredSet& studied_;
  GenerationSettings settings_;
  MeasuredSet measured_;
  std::vector<SliceFeature> features_;
};

SliceSummary summarise_slice(const SlicedSet& sliced, const Slice& slice,
                             const RowExamples& examples, const Path& rows_file) {
  const MappedSet& mapped = sliced.mapped;
  const std::vector<std::size_t> members = sliced.members(slice);
  const Failures failures = failures_of(mapped, slice, members);
  const stats::Contrast& contrast = slice.found.contrast;
  SliceSummary summary{
      .description = slice.description,
      .inputs = members.size(),
      .failures = failures.size(),
      .rate = contrast.inside.rate(),
      .rate_elsewhere = contrast.outside.rate(),
      .excess_failures = slice.found.excess,
      .p = slice.found.p,
      .overlapping = slice.overlapping,
      .taken_for = slice.taken_for,
      .pandas_filter = pandas_filter(sliced, slice, *mapped.measured.genomes[members[0]])};
  std::vector<const SliceFeature*> own;
  bool has_class = mapped.settings().label.has_value();
  for (const Condition& condition : slice.conditions) {
    const SliceFeature& by = condition.by;
    summary.conditions.push_back(summarise_condition(condition));
    has_class = has_class || by.is_class();
    if (!by.is_label) own.push_back(&by);
    if (by.is_on_maps) summary.map_features.push_back(by.feature.name);
  }
  // Of two classes, the failures of one can only be taken for the other.
  if (!slice.taken_for && (!has_class || mapped.subject().task.classes != 2))
    summary.usual_mistake = usual_mistake(mapped, failures);
  const std::size_t shown = std::min(failures.size(), most_slice_examples);
  for (std::size_t i = 0; i < shown; ++i) {
    const MappedSet::Failure& failure = *failures[i * failures.size() / shown];
    summary.examples.push_back(examples.at(failure.position, mistake_of(mapped, failure), own));
  }
  summary.rows_file = rows_file;
  write_output(rows_file, rows_table(mapped, examples, members, failures));
  return summary;
}

}  // namespace

std::vector<SliceSummary> summarise_slices(const SlicedSet& sliced, const RowExamples& examples,
                                           const Path& out_folder) {
  std::optional<TrainingSlices> training;
  if (!sliced.slices.empty() && sliced.mapped.measured.can_measure_training_set())
    training.emplace(sliced);
  std::vector<SliceSummary> summaries;
  for (const Slice& slice : sliced.slices) {
    const Path stem =
        free_stem(out_folder / fmt::format("map/slice-{}", summaries.size() + 1), {".csv"});
    summaries.push_back(summarise_slice(sliced, slice, examples, Path(stem).concat(".csv")));
    if (training) summaries.back().training = training->of(slice);
  }
  for (const Path& earlier : files_matching(out_folder, "map/slice-*.csv")) {
    const auto is_it = [&](const SliceSummary& one) {
      return one.rows_file.filename() == earlier.filename();
    };
    if (std::ranges::none_of(summaries, is_it)) remove_output(earlier);
  }
  return summaries;
}

}  // namespace deepassay::generation
