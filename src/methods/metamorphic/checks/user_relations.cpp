// A user's relation is a change of an input that should not change its prediction.
#include <algorithm>
#include <cmath>

#include "data/view.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/metamorphic/changes.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "stats/distributions.hpp"
#include "training/trials/sets.hpp"

namespace deepassay::metamorphic {
namespace {

/// The test inputs that all relations start from.
struct SourceInputs {
  std::vector<std::size_t> rows;
  NamedSet query;
  std::vector<SampleSpace> spaces;

  explicit SourceInputs(const CheckContext& context)
      : rows(drawn_rows(*context.subject.test(), context.settings.sample)),
        query{"sources", rows_of(*context.subject.test(), rows)},
        spaces(sample_spaces(context.subject, Subject::test_index)) {}
};

/// A segmentation is compared by how well it fits the mask of the unchanged input.
void refuse_moves(const Setting& changes) {
  for (const Setting& change : changes.items()) {
    for (const char* name : {"flip_horizontal", "flip_vertical", "shift", "rotate"}) {
      if (change.is(name) ||
          (change.is_map() && std::ranges::count(change.entries(), name, &Setting::name) > 0))
        change.fail(
            "{} moves the pixels away from their mask, so it does not apply to segmentation", name);
    }
  }
}

class UserRelation {
 public:
  UserRelation(const Setting& setting, const CheckContext& context,
               std::shared_ptr<const SourceInputs> sources)
      : name_(setting.name), sources_(std::move(sources)) {
    check_keys(setting, relation_keys());
    if (const Setting* fraction = setting.find("tolerate")) tolerated_ = fraction->fraction();
    if (context.subject.task.is_segmentation()) refuse_moves(setting.at("change"));
    if (context.subject.task.has_error_threshold()) {
      within_ = setting.at("within").non_negative();
    } else if (const Setting* within = setting.find("within")) {
      within->fail("it is for regressions; a classifier must keep its class");
    }
    const BatchChange change =
        read_changes(setting.at("change"), sources_->spaces[0], context.subject.extensions);
    const Dataset& data = *sources_->query.data;
    const Stream stream = Stream(context.subject.seed).child(name_);
    // Inputs are changed in batches, which bounds the size of each call to the user's code.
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
        "The change {} leaves {}{}.", quote(name_), what_stays(task),
        tolerated_ > 0 ? fmt::format(", for all but {:.3g}% of the inputs", 100 * tolerated_) : "");
  }

  CheckAnswer check(const CheckContext& context) const {
    // Examples are embedded in the result and the page, so only the first few are kept.
    constexpr std::size_t most_shown = 20;
    const Task& task = context.subject.task;
    const Outcomes& before = context.trials.answer(sources_->query).outcomes;
    const Outcomes& after = context.trials.answer(changed_).outcomes;
    std::vector<NewInput> violations;
    std::vector<ViolationExample> examples;
    for (std::size_t i = 0; i < sources_->rows.size(); ++i) {
      const std::vector<float> source = prediction(task, before, i);
      NewInput input{sources_->rows[i], {}, prediction(task, after, i)};
      if (std::ranges::equal(source, input.prediction, [&](float one, float other) {
            return std::abs(one - other) <= within_;
          }))
        continue;
      for (const Input& part : changed_.data->inputs())
        input.samples.push_back(stored_samples(part, {&i, 1}));
      if (examples.size() < most_shown)
        examples.push_back(describe(context.subject, input, source));
      violations.push_back(std::move(input));
    }
    const SavedFailures files = save_failures(context.project, Subject::test_index,
                                              sources_->spaces, violations, context.folder / name_);
    const CheckEvidence evidence{
        .inputs = sources_->rows.size(),
        .violations = violations.size(),
        .saved = SavedViolations{examples, files.failures_file, files.images_folder}};
    const auto count = static_cast<double>(violations.size());
    const auto rows = static_cast<double>(sources_->rows.size());
    const bool holds = violations.empty() ||
                       stats::beta_quantile(count, rows - count + 1, context.level) <= tolerated_;
    return CheckAnswer::of(
        holds,
        fmt::format("{} of {} predictions change ({:.1f}%).", count, rows, 100 * count / rows),
        evidence);
  }

 private:
  std::string what_stays(const Task& task) const {
    if (task.is_classification()) return "the predicted class the same";
    if (task.is_multilabel) return "the predicted labels the same";
    return fmt::format("the {} within {}", task.is_regression() ? "outputs" : "mask's mean IoU",
                       format_number(within_));
  }

  static std::vector<float> prediction(const Task& task, const Outcomes& outcomes,
                                       std::size_t row) {
    if (task.is_segmentation()) return {static_cast<float>(1 - mask_error(outcomes.overlaps(row)))};
    if (task.is_regression()) return task.prediction(outcomes.output(row));
    const std::size_t width = task.target_width();
    const auto classes = std::span(outcomes.classes).subspan(row * width, width);
    return {classes.begin(), classes.end()};
  }

  ViolationExample describe(const Subject& subject, const NewInput& input,
                            const std::vector<float>& source) const {
    const auto words = [&](const std::vector<float>& values) {
      return subject.task.is_segmentation() ? fmt::format("mean IoU {:.3f}", values[0])
                                            : subject.task.describe(values);
    };
    ViolationExample example{input.seed, words(source), words(input.prediction)};
    if (const std::optional<Picture>& picture = sources_->spaces[0].picture) {
      example.seed_png =
          thumbnail(*picture, stored_samples(subject.test()->inputs()[0], {&input.seed, 1}));
      example.png = thumbnail(*picture, input.samples[0]);
    }
    return example;
  }

  std::string name_;
  std::shared_ptr<const SourceInputs> sources_;
  NamedSet changed_;
  double tolerated_ = 0;
  double within_ = 0;
};

}  // namespace

std::vector<Check> read_relations(const CheckContext& context) {
  const std::span<const Setting> entries = context.settings.relations.entries();
  if (entries.empty()) return {};
  const auto sources = std::make_shared<const SourceInputs>(context);
  std::vector<Check> relations;
  for (const Setting& entry : entries) {
    // Making a relation runs its change, which may be the user's code.
    if (!context.settings.is_chosen(entry.name)) continue;
    const auto relation = std::make_shared<const UserRelation>(entry, context, sources);
    relations.push_back(
        {.claim = {entry.name, CheckKind::relation, relation->expected(context.subject.task),
                   "Training data or augmentation that lack this variation. It "
                   "need not be a bug in the program."},
         .run = [relation](const CheckContext& same) { return relation->check(same); },
         .queries = [relation](const CheckContext&) { return relation->queries(); },
         .is_statistical = relation->is_statistical()});
  }
  return relations;
}

}  // namespace deepassay::metamorphic
