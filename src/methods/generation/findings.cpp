#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/process/tool.hpp"
#include "methods/generation/charts.hpp"
#include "report/numbers.hpp"

namespace deepassay::generation {
namespace {

using report::Finding;

/// Further slices would crowd out the other methods' findings. The map's own page has all.
constexpr std::size_t most_slices_in_run = 3;
constexpr std::size_t most_finding_examples = 6;

Finding with_caveat(const MappingResult& result, Finding finding) {
  if (const auto caveat = result.subject.seen_rows_caveat(result.settings.set))
    finding.details.push_back(*caveat);
  return finding;
}

/// Returns a command that studies the same inputs.
std::string same_inputs_command(const MapResult& result, Names words) {
  if (result.settings.set != "test") words.insert(words.end(), {"--set", result.settings.set});
  if (result.studied_class)
    words.insert(words.end(), {"--class", result.classes.at(*result.studied_class)});
  if (result.settings.has_own_threshold && result.settings.threshold)
    words.insert(words.end(), {"--threshold", format_number(*result.settings.threshold)});
  words.insert(words.end(), result.project_flags.begin(), result.project_flags.end());
  return "deepassay " + shell_words(words);
}

std::string failing_words(const MappingResult& result) {
  const std::optional<double> threshold = result.settings.threshold;
  if (!threshold || result.failure_meaning) return "fails";
  return "errs by more than " + report::format_metric(threshold);
}

std::string slice_title(const MapResult& result, const SliceSummary& slice) {
  if (slice.taken_for) {
    return fmt::format("Class {} on {} of its inputs, against {} for the other classes",
                       slice.description, rate_text(slice.rate), rate_text(slice.rate_elsewhere));
  }
  return fmt::format("Where {}, the model {} on {} of inputs, against {} elsewhere",
                     slice.description, failing_words(result), rate_text(slice.rate),
                     rate_text(slice.rate_elsewhere));
}

/// Another seed is worth trying only if it most likely lacks the weakness.
bool is_of_this_training(const SliceSummary& slice) {
  return slice.other_trainings >= 2 && 2 * slice.weak_in < slice.other_trainings;
}

std::string trainings_sentence(const MapResult& result, const SliceSummary& slice) {
  const std::string others =
      count_of(slice.other_trainings, result.subject.model_file ? "retraining" : "other training");
  if (slice.weak_in == 0) return fmt::format("Only this model has it, and none of {}.", others);
  if (slice.weak_in == slice.other_trainings)
    return fmt::format("It returns in {}{}.", slice.weak_in > 1 ? "all " : "", others);
  return fmt::format("It returns in {} of {}.", slice.weak_in, others);
}

std::string training_set_sentence(const SliceInTraining& training) {
  if (training.rows == 0) return "The training set has no such input.";
  return fmt::format("The training set is {}thin there, with {} of its rows ({}).",
                     training.thin ? "" : "not ", rate_text(training.fraction), training.rows);
}

std::string slice_advice(const MapResult& result, const SliceSummary& slice) {
  if (slice.training && slice.training->thin) return "Collect more training inputs of this kind.";
  if (is_of_this_training(slice))
    return "Train again with another seed, or average several models.";
  return fmt::format("Check the labels of its failures in {}. If they are right, {}.",
                     saved_file_words(slice.rows_file),
                     result.settings.domain ? "train on more inputs of this kind"
                                            : "look for an input that would tell these rows apart");
}

Finding slice_finding(const MapResult& result, std::size_t index) {
  const SliceSummary& slice = result.slices[index];
  const std::size_t all = result.map.failures + result.map.outside_failures;
  Finding finding{.level = report::Level::weakness,
                  .check = "weak_slice",
                  .title = slice_title(result, slice),
                  .details = {fmt::format(
                      "That is {} of {}, and {} of all its failures.{}", slice.failures,
                      count_of(slice.inputs, "input"),
                      rate_text(static_cast<double>(slice.failures) / static_cast<double>(all)),
                      slice.usual_mistake ? " " + *slice.usual_mistake : "")},
                  .next = slice_advice(result, slice),
                  .examples = slice.examples};
  Names causes;
  if (slice.other_trainings > 0) causes.push_back(trainings_sentence(result, slice));
  if (slice.training) causes.push_back(training_set_sentence(*slice.training));
  if (!causes.empty()) finding.details.push_back(join_words(causes, " "));
  if (result.subject.program && result.settings.threshold && !slice.pandas_filter)
    finding.details.emplace_back("All values are on the scale that your script gives the model.");
  if (result.can_generate) {
    finding.next += " This makes more such failures, to test or train with:";
    finding.command =
        same_inputs_command(result, {"generate", "--slice", std::to_string(index + 1)});
  } else if (slice.pandas_filter) {
    finding.next += " This selects such rows in pandas:";
    finding.command = slice.pandas_filter;
  } else if (!slice.map_features.empty()) {
    finding.next += " This draws the failures in detail:";
    finding.command = same_inputs_command(
        result, {"map", "--features", fmt::format("{}", fmt::join(slice.map_features, ","))});
  }
  return with_caveat(result, std::move(finding));
}

Finding label_finding(const MapResult& result, const LabelReview& review) {
  const bool is_weakness = review.is_beyond_chance();
  Finding finding{
      .level = is_weakness ? report::Level::weakness : report::Level::note,
      .check = "doubtful_labels",
      .title =
          fmt::format("{} trainings confidently agree against {} of the set {}", review.trainings,
                      count_of(review.doubted, "label"), quote(result.settings.set)),
      .details = {fmt::format("If they are right about all, the model's {} is {} and not {}.",
                              review.metric_label, report::format_metric(review.metric_if_changed),
                              report::format_metric(review.metric))},
      .next = fmt::format("Review {} from the top, and correct the labels that are wrong:",
                          saved_file_words(review.file.value_or(""))),
      .command = "head -n 20 " + shell_words({review.file.value_or("")}),
      .examples = review.examples};
  finding.examples.resize(std::min(finding.examples.size(), most_finding_examples));
  if (!review.sure_by_chance) return finding;
  finding.details.push_back(fmt::format(
      "They are over 90% sure of {}, and their own confidence allows for {:.0f} such mistakes.{}",
      review.sure, *review.sure_by_chance,
      is_weakness ? " So labels are wrong, or the model is overconfident." : ""));
  return finding;
}

report::Example example_of(const GenerationResult& result, const GeneratedFailure& failure) {
  report::Example example{.row = failure.seed_row,
                          .caption = result.mistake_words(failure),
                          .png = failure.preview.png,
                          .seed_png = failure.preview.seed_png};
  Names changes;
  std::string removed;
  for (const TextRun& run : failure.preview.difference.value_or(std::vector<TextRun>())) {
    if (run.change == TextRun::Change::added)
      changes.push_back(removed.empty() ? "added " + quote(run.text)
                                        : quote(removed) + " became " + quote(run.text));
    removed = run.change == TextRun::Change::removed ? run.text : "";
  }
  if (const std::size_t count = changes.size(); count > 4) {
    changes.resize(3);
    changes.push_back(fmt::format("{} more changes", count - 3));
  }
  if (!changes.empty()) example.text = join_words(changes);
  return example;
}

/// Takes from each target in turn, and from each seed once.
std::vector<report::Example> generated_examples(const GenerationResult& result) {
  constexpr std::size_t most_pairs = 5;
  std::vector<report::Example> examples;
  for (std::size_t turn = 0; turn < most_pairs; ++turn) {
    for (const TargetSummary& target : result.targets) {
      const auto next = std::ranges::find_if(target.failures, [&](const GeneratedFailure& failure) {
        return failure.doubted != true &&
               std::ranges::count(examples, failure.seed_row, &report::Example::row) == 0;
      });
      if (next != target.failures.end() && examples.size() < most_pairs)
        examples.push_back(example_of(result, *next));
    }
  }
  return examples;
}

}  // namespace

std::string MapResult::headline() const {
  std::string failures =
      fmt::format("The model {} on {} of {}", failing_words(*this),
                  map.failures + map.outside_failures, count_of(map.inputs + map.outside, "input"));
  if (!has_slices || map.failures + map.outside_failures == 0) return failures;
  if (slices.empty()) return failures + ", and no slice of them is clearly worse than the rest";
  return failures + ", and is clearly worse in " + count_of(slices.size(), "slice");
}

report::Findings MapResult::all_findings() const {
  report::Findings findings;
  for (std::size_t i = 0; i < slices.size(); ++i) findings.push_back(slice_finding(*this, i));
  if (label_review && label_review->doubted > 0)
    findings.push_back(label_finding(*this, *label_review));
  return findings;
}

void MapResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  const report::Findings own = all_findings();
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (i < most_slices_in_run || i >= slices.size()) findings.push_back(own[i]);
  }
}

void GenerationResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  if (close == 0) return;
  std::set<std::size_t> rows;
  Names places;
  Finding finding{
      .level = report::Level::weakness,
      .check = new_failures_check,
      .next = fmt::format("See in {} that their labels still hold, and add them to your "
                          "tests or your training data.",
                          saved_file_words(exported.images_folder.value_or(exported.table_file))),
      .examples = generated_examples(*this)};
  if (can_repair) {
    finding.next += " This fine-tunes the model on them:";
    finding.command = "deepassay repair";
  }
  for (const TargetSummary& target : targets) {
    for (const GeneratedFailure& failure : target.failures) rows.insert(failure.seed_row);
    if (target.close == 0) continue;
    std::string place = "at or next to " + cell_words(target.cell);
    if (const auto slice = target.slice)
      place = slice->empty() ? "anywhere in the set" : "where " + *slice;
    const std::size_t there = target.slice ? target.on_target : target.close;
    if (there > 0) places.push_back(fmt::format("{} {}", there, place));
    if (there < target.close)
      places.push_back(
          fmt::format("{} of that class with another wrong answer", target.close - there));
  }
  if (targets.at(0).slice != "")
    finding.details = {
        fmt::format("It found {}: {}.", count_of(close, "such edit"), fmt::join(places, "; "))};
  finding.title = fmt::format("Small edits make the model fail on {} that it gets right",
                              count_of(rows.size(), settings.domain == "text" ? "text" : "image"));
  findings.push_back(with_caveat(*this, std::move(finding)));
}

}  // namespace deepassay::generation
