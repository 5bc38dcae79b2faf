#include "methods/strengthening/confirmation.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "stats/describe.hpp"

namespace deepassay::improve {
namespace {

/// One of the two sets, with what the models do on it. Model 0 is the original, and 1 the control.
class Side {
 public:
  Side(const mutation::Plan& plan, const Jury& jury, std::vector<std::size_t> parts,
       std::size_t models, double least_difference)
      : plan_(plan),
        jury_(jury),
        parts_(std::move(parts)),
        least_difference_(least_difference),
        verdicts_(models),
        vectors_(models) {}

  void set_originals(const std::vector<Instance>& instances) {
    scores_ = jury_.scores(instances, parts_);
    if (!stats::all_finite(scores_))
      throw RunError("a retrained original diverged, or its metric is not defined on the new set");
    samples_.push_back(samples_of(instances));
  }

  void judge(std::size_t model, const std::vector<Instance>& instances) {
    const std::vector<double> scores = jury_.scores(instances, parts_);
    const stats::KillOutcome verdict =
        stats::judge(scores_, scores, plan_.kill_rule(least_difference_));
    verdicts_[model] = {{"killed", verdict.killed},
                        {"p", json_number(verdict.p)},
                        {"effect_size", json_number(verdict.effect_size)},
                        {"mean", json_number(stats::mean(scores))}};
    vectors_[model] =
        stats::d_vectors(samples_[0], samples_of(instances), plan_.kill_rule()).corrected;
  }

  const Json& verdict(std::size_t model) const { return verdicts_[model]; }

  Json summary() const {
    std::vector<const stats::DVector*> vectors;
    std::size_t killed = 0;
    for (std::size_t model = 2; model < verdicts_.size(); ++model) {
      vectors.push_back(&vectors_[model]);
      killed += verdicts_[model].at("killed") == true ? 1 : 0;
    }
    return {
        {"inputs", samples_[0].inputs()},
        {"original", stats::mean(scores_)},
        {"killed", killed},
        {"judged", vectors.size()},
        {"k_score", json_number(static_cast<double>(killed) / static_cast<double>(vectors.size()))},
        {"d_distinct_corrected", stats::count_distinct(vectors)},
        {"d_score_corrected", json_number(stats::d_score(vectors))}};
  }

 private:
  stats::InputSamples samples_of(const std::vector<Instance>& instances) const {
    Grades all(instances.size());
    for (const std::size_t part : parts_) {
      const Grades grades = jury_.grades(instances, part);
      for (std::size_t i = 0; i < all.size(); ++i)
        std::ranges::copy(grades[i], std::back_inserter(all[i]));
    }
    return stats::InputSamples(std::move(all));
  }

  const mutation::Plan& plan_;
  const Jury& jury_;
  std::vector<std::size_t> parts_;
  double least_difference_;
  /// Of the originals.
  std::vector<double> scores_;
  std::vector<stats::InputSamples> samples_;
  std::vector<Json> verdicts_;
  std::vector<stats::DVector> vectors_;
};

}  // namespace

Json confirm(const mutation::Plan& plan, Runner& runner, const mutation::Campaign& campaign,
             const Comparison& comparison) {
  const auto is_target = [&](const mutation::Mutant* mutant) {
    return std::ranges::count(comparison.targets, mutant) > 0;
  };
  std::vector<const mutation::Mutant*> models{nullptr, &campaign.control.mutant};
  for (const mutation::JudgedMutant& judged : campaign.mutants) {
    if (judged.is_scored()) models.push_back(&judged.mutant);
  }
  std::vector<std::vector<Job>> groups;
  for (const mutation::Mutant* model : models) {
    const bool is_new = groups.size() < 2 || is_target(model) || model->after_training;
    groups.push_back(instances_of(plan, model, is_new ? Role::confirmation : Role::campaign));
  }
  const Jury jury(plan, runner, comparison.parts, groups, "confirming");
  // As the campaign's own verdicts need it, if its originals are identical.
  const double least =
      campaign.identical_originals ? campaign.sets[Subject::test_index].least_difference : 0;
  Side before(plan, jury, comparison.before, models.size(), least);
  Side after(plan, jury, comparison.after, models.size(), least);
  jury.revisit(0, 1, [&](std::size_t, const std::vector<Instance>& instances) {
    for (Side* side : {&before, &after}) side->set_originals(instances);
  });
  jury.revisit(1, models.size(), [&](std::size_t model, const std::vector<Instance>& instances) {
    for (Side* side : {&before, &after}) side->judge(model, instances);
  });

  Json result{{"before", before.summary()}, {"after", after.summary()}, {"mutants", Json::array()}};
  for (std::size_t model = 1; model < models.size(); ++model) {
    Json& entry = model == 1 ? result["control"] : result["mutants"].emplace_back();
    entry = {{"id", models[model]->id},
             {"description", models[model]->description},
             {"target", is_target(models[model])},
             {"before", before.verdict(model)},
             {"after", after.verdict(model)}};
  }
  return result;
}

const mutation::ScoredSet& scored_set(const mutation::Campaign& campaign, const Setting& name) {
  return name.placing_errors(
      [&]() -> const mutation::ScoredSet& { return get_named(campaign.sets, name.text(), "set"); });
}

std::vector<std::size_t> rows_in_source(const Subject& subject, const mutation::ScoredSet& set) {
  return set.rows.empty() ? index_range(0, subject.sets[set.source].data->rows()) : set.rows;
}

}  // namespace deepassay::improve
