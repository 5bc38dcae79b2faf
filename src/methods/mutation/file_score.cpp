#include "methods/mutation/file_score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "core/random.hpp"
#include "data/view.hpp"
#include "methods/mutation/baseline.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::mutation {
namespace {

using Rows = std::vector<std::size_t>;

/// Scores models on the rows of one set, so that higher is better.
class SetScorer {
 public:
  SetScorer(const Subject& subject, std::size_t set, Metric metric)
      : task_(subject.task),
        all_(DataView::of(subject.sets[set].data)),
        metric_(std::move(metric)) {}

  /// Turns a metric's value into a score, and back.
  double signed_value(double value) const {
    return metric_.type().lower_is_better ? -value : value;
  }

  double score(const Outcomes& outcomes) const {
    return signed_value(metric_.of(task_, all_.targets, outcomes));
  }

  /// Resamples the rows, and returns each resample's lead of the first model over the second, or
  /// over 0 if there is no second. The result is never empty.
  std::vector<double> resampled_lead(const Outcomes& first, const Outcomes* second) const {
    // Both limits bound the cost of the resampling.
    constexpr int resamples = 200;
    constexpr std::size_t most_rows = 5000;
    const double whole = score(first) - (second != nullptr ? score(*second) : 0);
    Rows rows(std::min(all_.size(), most_rows));
    // A smaller sample varies more, by this factor.
    const double spread =
        std::sqrt(static_cast<double>(all_.size()) / static_cast<double>(rows.size()));
    Random random(Stream(0).child("resampled rows"));
    std::vector<double> leads{whole};
    for (int resample = 0; resample < resamples; ++resample) {
      for (std::size_t& row : rows) row = random.below(all_.size());
      const std::vector<float> targets = all_.select(rows).targets;
      const auto on_rows = [&](const Outcomes& outcomes) {
        return signed_value(metric_.of(task_, targets, outcomes.select(rows)));
      };
      const double lead = on_rows(first) - (second != nullptr ? on_rows(*second) : 0);
      if (std::isfinite(lead)) leads.push_back(whole + ((lead - whole) / spread));
    }
    return leads;
  }

 private:
  const Task& task_;
  DataView all_;
  Metric metric_;
};

/// Whether these preprocessing steps tokenize without a vocabulary.
bool numbers_words(const Setting& steps) {
  if (steps.name == "tokenize") return steps.find("vocabulary") == nullptr;
  return std::ranges::any_of(steps.children, numbers_words);
}

std::optional<GuessComparison> compare_with_guess(const Subject& subject,
                                                  const Outcomes& outcomes) {
  const Metric metric = baseline_metric(subject);
  const SetScorer scorer(subject, Subject::test_index, metric);
  const Outcomes guess = best_constant_outcomes(subject, metric, Subject::test_index);
  const double lead = scorer.score(outcomes) - scorer.score(guess);
  // A metric of the user's, such as a correlation, may have no value for a constant.
  if (!std::isfinite(lead)) return std::nullopt;
  using enum GuessComparison::Standing;
  auto standing = no_better;
  if (lead > 1e-9 * std::abs(scorer.score(guess))) {
    const bool is_clear = stats::quantile(scorer.resampled_lead(outcomes, &guess), 0.025) > 0;
    standing = is_clear ? better : unclear;
  }
  return GuessComparison{metric.label(subject.task), scorer.signed_value(scorer.score(guess)),
                         scorer.signed_value(scorer.score(outcomes)), standing};
}

/// The names of two classes that the model clearly takes for each other.
std::optional<std::array<std::string, 2>> swapped_classes(const Subject& subject,
                                                          const Outcomes& outcomes) {
  const Task& task = subject.task;
  if (!task.is_classification()) return std::nullopt;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
  std::vector<std::size_t> sizes(task.classes);
  for (std::size_t row = 0; row < outcomes.classes.size(); ++row) {
    const auto label = static_cast<std::size_t>(subject.test()->targets()[row]);
    ++counts[{label, outcomes.classes[row]}];
    ++sizes[label];
  }
  const auto count = [&](std::size_t label, std::size_t predicted) {
    const auto found = counts.find({label, predicted});
    return found != counts.end() ? found->second : 0;
  };
  // A class can be mostly mistaken for only one other, so Bonferroni's correction is by classes.
  const double level = 0.01 / static_cast<double>(task.classes);
  for (const auto& [pair, taken] : counts) {
    const auto [one, other] = pair;
    const std::size_t back = count(other, one);
    if (one < other && 2 * taken > sizes[one] && 2 * back > sizes[other] &&
        stats::mcnemar_p(taken + back, count(one, one) + count(other, other)) < level)
      return std::array{task.class_name(one), task.class_name(other)};
  }
  return std::nullopt;
}

}  // namespace

void GuessComparison::declare(Fields& fields) {
  fields("metric_label", metric_label, "The metric by which the two are compared");
  fields("value", value, "The best constant guess's score");
  fields("file", file, "The file's score");
  fields("file_is", file_is, "How the file compares, beyond the noise of the test set");
}

void FileScore::declare(Fields& fields) {
  fields("metric", metric, "The score of the file's weights on the test set");
  fields("metric_label", metric_label, "The metric as reports name it");
  fields("lower_is_better", lower_is_better, "Whether the metric is a loss or an error");
  fields("inputs", inputs, "The size of the test set");
  fields("standard_error", standard_error, "That of the score, from resamples of the inputs");
  fields("constant_guess", constant_guess, "The comparison with a model that ignores its input");
  fields("swapped_classes", swapped_classes, "Two classes that it clearly takes for each other");
  if (!fields.has("role", has_role)) return;
  fields("role", role, "What its weights are there for; only `run` has this and the next two");
  fields("saw_test_rows", saw_test_rows, "Whether the test set was split off its training data");
  fields("guessed_vocabulary", guessed_vocabulary, "Whether our numbering of words may be wrong");
}

FileRole role_of_file(const Project& project) {
  if (project.subject.file_weights.empty() || project.program) return FileRole::none;
  if (const Setting gates = project.section("gates"); gates.find("model_file") != nullptr)
    return gates.at("model_file").flag() ? FileRole::tested : FileRole::layers;
  const Setting training = project.section("training");
  const Setting* start = training.find("start");
  return start != nullptr && start->is("file") && project.subject.has_training_set
             ? FileRole::start
             : FileRole::tested;
}

std::optional<std::size_t> set_for_file_comparison(const Project& project) {
  if (role_of_file(project) != FileRole::tested) return std::nullopt;
  // If the file was trained on test rows, only the training set compares it fairly with originals.
  return project.file_saw_test_rows ? Subject::train_index : Subject::test_index;
}

Job file_job(const Subject& subject, std::size_t set) {
  Job job = studied_job(subject);
  job.first_set = set;
  job.end_set = set + 1;
  return job;
}

FileScore score_file(const Subject& subject, const Outcomes& outcomes) {
  const SetScorer scorer(subject, Subject::test_index, subject.metric);
  FileScore score{scorer.signed_value(scorer.score(outcomes)), subject.metric.label(subject.task),
                  subject.metric.type().lower_is_better, subject.test()->rows()};
  if (!std::isfinite(score.metric)) return score;
  score.standard_error = stats::population_deviation(scorer.resampled_lead(outcomes, nullptr));
  score.constant_guess = compare_with_guess(subject, outcomes);
  score.swapped_classes = swapped_classes(subject, outcomes);
  return score;
}

FileScore score_file(const Project& project, const Outcomes& outcomes) {
  FileScore score = score_file(project.subject, outcomes);
  score.has_role = true;
  score.role = role_of_file(project);
  score.saw_test_rows = project.file_saw_test_rows;
  // A model that we saved has our numbering of words, and any other may have had its own.
  score.guessed_vocabulary = project.imported &&
                             !project.imported->format.starts_with("deepassay") &&
                             numbers_words(project.section("preprocess"));
  return score;
}

std::optional<std::string> shortfall_of(const Subject& subject, std::size_t set,
                                        std::span<const Outcomes> originals, const Outcomes& file) {
  const Metric metric = baseline_metric(subject);
  const SetScorer scorer(subject, set, metric);
  std::vector<double> scores;
  for (const Outcomes& outcomes : originals) scores.push_back(scorer.score(outcomes));
  const double own = scorer.score(file);
  const double shortfall = own - stats::mean(scores);
  // The shortfall is measured against all that the file has learned.
  const double guess = scorer.score(best_constant_outcomes(subject, metric, set));
  const double learned = std::isfinite(guess) ? own - guess : std::abs(own);
  const bool leads_all = learned > 0 && own > std::ranges::max(scores);
  if (!leads_all) return std::nullopt;
  // One more original would lie this close to their mean 99 times in 100. With two or three
  // originals, Student's factor would excuse nearly any shortfall.
  constexpr double most_deviations = 4;
  const auto count = static_cast<double>(scores.size());
  const double reach = std::min(most_deviations, stats::student_critical(0.01, count - 1)) *
                       std::sqrt(stats::sample_variance(scores) * (1 + (1 / count)));
  // Originals that hardly learn lie far apart, so a large shortfall needs no such test.
  const bool is_large = shortfall > 0.25 * learned;
  const bool is_clear = shortfall > 0.05 * learned && shortfall > reach;
  if (!is_large && !is_clear) return std::nullopt;
  const auto typical = std::ranges::min_element(
      scores, {}, [&](double score) { return std::abs(own - shortfall - score); });
  const Outcomes& original = originals[static_cast<std::size_t>(typical - scores.begin())];
  if (stats::quantile(scorer.resampled_lead(file, &original), 0.005) <= 0) return std::nullopt;
  return fmt::format(
      "retraining does not give the model in the file: on the {} set the file's {} is {:.4g}, and "
      "that of {} is {:.4g}",
      set == Subject::train_index ? "training" : "test", metric.label(subject.task),
      scorer.signed_value(own), count_of(scores.size(), "retrained original"),
      scorer.signed_value(stats::mean(scores)));
}

}  // namespace deepassay::mutation
