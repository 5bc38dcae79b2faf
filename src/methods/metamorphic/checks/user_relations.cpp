// Relations that users compose: changes of an input that should not change its prediction.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "data/view.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/metamorphic/changes.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "methods/metamorphic/sets.hpp"
#include "stats/distributions.hpp"

namespace deepassay::metamorphic {
namespace {

/// The test inputs that all relations start from.
struct Sources {
  std::vector<std::size_t> rows;
  NamedSet query;
  std::vector<SampleSpace> spaces;

  explicit Sources(const Study& study)
      : rows(drawn_rows(*study.subject.test(), study.settings.sample)),
        query{"sources", rows_of(*study.subject.test(), rows)},
        spaces(sample_spaces(study.subject, Subject::test_index)) {}
};

class Relation {
 public:
  Relation(const Setting& setting, const Study& study, std::shared_ptr<const Sources> sources)
      : name_(setting.name), sources_(std::move(sources)) {
    setting.allow_only({"change", "tolerate", "within"});
    if (const Setting* share = setting.find("tolerate")) tolerated_ = share->fraction();
    if (!study.subject.task.is_classification()) {
      within_ = setting.at("within").non_negative();
    } else if (const Setting* within = setting.find("within")) {
      within->fail("it is for regressions; a classifier must keep its class");
    }
    const BatchChange change =
        read_changes(setting.at("change"), sources_->spaces[0], study.subject.extensions);
    const Dataset& data = *sources_->query.data;
    const Stream stream = Stream(study.subject.seed).child(name_);
    constexpr std::size_t batch = 256;
    std::vector<float> samples;
    for (std::size_t first = 0; first < data.rows(); first += batch) {
      std::vector<Draft> drafts;
      for (std::size_t i = first; i < std::min(data.rows(), first + batch); ++i)
        drafts.push_back(
            {stored_samples(data.inputs()[0], {&i, 1}), Random(stream.child(sources_->rows[i]))});
      change(drafts);
      for (const Draft& draft : drafts)
        samples.insert(samples.end(), draft.sample.begin(), draft.sample.end());
    }
    changed_ = {"changed", with_samples(data, std::move(samples))};
  }

  std::vector<NamedSet> queries() const { return {sources_->query, changed_}; }
  bool is_statistical() const { return tolerated_ > 0; }

  std::string expected(const Task& task) const {
    return fmt::format(
        "The change {} leaves {}{}.", quote(name_),
        task.is_classification() ? "the predicted class the same"
                                 : fmt::format("the outputs within {}", format_number(within_)),
        tolerated_ > 0 ? fmt::format(", for all but {:.3g}% of the inputs", 100 * tolerated_) : "");
  }

  Finding check(const Study& study) const {
    constexpr std::size_t most_shown = 20;
    const Task& task = study.subject.task;
    const Outcomes& before = study.lab.answers(sources_->query).outcomes;
    const Outcomes& after = study.lab.answers(changed_).outcomes;
    std::vector<NewInput> violations;
    Json examples = Json::array();
    for (std::size_t i = 0; i < sources_->rows.size(); ++i) {
      const std::vector<float> source = prediction(task, before, i);
      NewInput input{sources_->rows[i], {}, prediction(task, after, i)};
      if (std::ranges::equal(source, input.prediction, [&](float one, float other) {
            return std::abs(one - other) <= within_;
          }))
        continue;
      for (const Input& part : changed_.data->inputs())
        input.samples.push_back(stored_samples(part, {&i, 1}));
      if (examples.size() < most_shown) examples.push_back(describe(study.subject, input, source));
      violations.push_back(std::move(input));
    }
    Json details{{"inputs", sources_->rows.size()},
                 {"violations", violations.size()},
                 {"examples", examples}};
    details.update(save_failures(study.project, Subject::test_index, sources_->spaces, violations,
                                 study.folder / name_));
    const auto count = static_cast<double>(violations.size());
    const auto rows = static_cast<double>(sources_->rows.size());
    const bool holds = violations.empty() ||
                       stats::beta_quantile(count, rows - count + 1, study.level) <= tolerated_;
    return Finding::of(
        holds,
        fmt::format("{} of {} predictions change ({:.1f}%).", count, rows, 100 * count / rows),
        details);
  }

 private:
  static std::vector<float> prediction(const Task& task, const Outcomes& outcomes,
                                       std::size_t row) {
    if (task.is_classification()) return {static_cast<float>(outcomes.classes[row])};
    const auto outputs = std::span(outcomes.outputs).subspan(row * task.outputs, task.outputs);
    return {outputs.begin(), outputs.end()};
  }

  Json describe(const Subject& subject, const NewInput& input,
                const std::vector<float>& source) const {
    const auto words = [&](const std::vector<float>& values) {
      return subject.task.is_classification()
                 ? subject.task.class_name(static_cast<std::size_t>(values[0]))
                 : fmt::format("{:.4g}", fmt::join(values, ", "));
    };
    Json json{
        {"seed_row", input.seed}, {"before", words(source)}, {"after", words(input.prediction)}};
    if (const std::optional<Picture>& picture = sources_->spaces[0].picture) {
      json["seed_png"] =
          thumbnail(*picture, stored_samples(subject.test()->inputs()[0], {&input.seed, 1}));
      json["png"] = thumbnail(*picture, input.samples[0]);
    }
    return json;
  }

  std::string name_;
  std::shared_ptr<const Sources> sources_;
  NamedSet changed_;
  double tolerated_ = 0;
  double within_ = 0;
};

}  // namespace

std::vector<Check> read_relations(const Study& study) {
  const std::span<const Setting> entries = study.settings.relations.entries();
  if (entries.empty()) return {};
  const auto sources = std::make_shared<const Sources>(study);
  std::vector<Check> relations;
  for (const Setting& entry : entries) {
    // Making one runs its change, which may be the user's code.
    const Names& only = study.settings.only;
    if ((!only.empty() && std::ranges::count(only, entry.name) == 0) ||
        std::ranges::count(study.settings.skipped, entry.name) > 0)
      continue;
    const auto relation = std::make_shared<const Relation>(entry, study, sources);
    relations.push_back({.claim = {entry.name, "relation", relation->expected(study.subject.task),
                                   "Training data or augmentation that lack this variation. It "
                                   "need not be a bug in the program."},
                         .stage = Check::Stage::trained_model,
                         .obstacle = [](const Study&) { return Obstacle(); },
                         .trials = trained_model_trials,
                         .run = [relation](const Study& same) { return relation->check(same); },
                         .queries = [relation](const Study&) { return relation->queries(); },
                         .is_statistical = relation->is_statistical()});
  }
  return relations;
}

}  // namespace deepassay::metamorphic
