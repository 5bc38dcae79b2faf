#include "app/gates/baseline.hpp"

#include "stats/describe.hpp"

namespace deepassay::gating {
namespace {

/// Returns the digests of the user's own metric and operators, if the campaign used any.
std::optional<Keyed<std::string>> extension_digests(const mutation::MutationResult& result) {
  if (!result.subject.extensions) return std::nullopt;
  Keyed<std::string> digests;
  const auto add = [&](const std::string& kind, const std::string& name) {
    const Keyed<std::string>* of_kind = find_key(*result.subject.extensions, kind);
    const std::string* digest = of_kind != nullptr ? find_key(*of_kind, name) : nullptr;
    if (digest != nullptr && find_key(digests, kind + " " + name) == nullptr)
      digests.emplace_back(kind + " " + name, *digest);
  };
  add("metric", result.subject.metric);
  for (const mutation::MutantResult& mutant : result.mutants)
    add("operator", mutant.operator_name.value_or(""));
  return digests.empty() ? std::nullopt : std::optional(digests);
}

}  // namespace

void BaselineFile::declare(Fields& fields) {
  fields("metric", metric, "Its score on the test set");
  fields("metric_label", metric_label, "The metric of that score");
  fields("inputs", inputs, "The size of that test set");
  fields("standard_error", standard_error, "Of that score");
}

std::optional<BaselineFile> BaselineFile::of(const std::optional<mutation::FileScore>& file) {
  if (!file || file->role != mutation::FileRole::tested || file->saw_test_rows) return std::nullopt;
  return BaselineFile{file->metric, file->metric_label, file->inputs, file->standard_error};
}

void Baseline::declare_fields(Fields& fields) {
  fields("metric_label", metric_label, "The metric of all scores");
  fields("lower_is_better", lower_is_better, "The metric's direction");
  fields("campaign", campaign, "How the mutants were made");
  fields("pull_request", pull_request, "Whether it was made with --pull-request");
  fields("test", test, "The kill test");
  fields("two_sided", two_sided, "Whether a better mutant counts as killed");
  fields("least_difference", least_difference, "The least difference that kills a mutant");
  fields("inputs", inputs, "The size of the test set");
  fields("original", original, "The score of each instance of the original");
  fields("mutants", mutants, "The same for each grid mutant, by its id");
  fields.if_present("extensions", extensions, "The digests of your own metric and operators");
  fields.if_present("model_file", model_file, "The model file's own score");
}

void Baseline::check() const {
  const auto require_sample = [](const std::vector<double>& scores) {
    if (scores.size() < 2) throw InputError("a model in it has fewer than 2 instances");
  };
  require_sample(original);
  if (!stats::all_finite(original)) throw InputError("a value of its original is not finite");
  for (const auto& [id, scores] : mutants) {
    require_sample(scores);
    if (campaign != Training::early_stop && scores.size() != original.size())
      throw InputError("{} has another number of instances than the original", quote(id));
  }
}

Baseline Baseline::of(const mutation::MutationResult& result,
                      const std::optional<mutation::FileScore>& file) {
  if (result.partial) throw InputError("its campaign is not finished, since the budget ended");
  const mutation::SetResult& test_set = result.test();
  Baseline made;
  made.metric_label = result.subject.metric_label;
  made.lower_is_better = result.subject.lower_is_better;
  if (result.settings.early_stop) made.campaign = Training::early_stop;
  if (result.settings.quick) made.campaign = Training::quick;
  made.pull_request = result.profile.has_value();
  made.test = result.settings.test;
  made.two_sided = result.settings.two_sided;
  if (test_set.least_difference) made.least_difference = *test_set.least_difference;
  made.inputs = test_set.inputs;
  made.original = test_set.original.values;
  for (const mutation::MutantResult& mutant : result.mutants) {
    if (is_failure(mutant.status))
      throw InputError("its campaign is not finished, since instances crashed or timed out");
    const mutation::MutantOnSet* verdict = mutant.verdict();
    if (mutant.search == mutation::SearchKind::grid && verdict != nullptr)
      made.mutants.emplace_back(mutant.id, verdict->sample.values);
  }
  made.extensions = extension_digests(result);
  // The original of a quick campaign is the file itself.
  if (!result.settings.quick) made.model_file = BaselineFile::of(file);
  made.check();
  return made;
}

}  // namespace deepassay::gating
