#include "methods/strengthening/confirmation.hpp"

#include <algorithm>

#include "stats/describe.hpp"

namespace deepassay::strengthening {
namespace {

/// One of the two test sets, with what the models do on it. Model 0 is the original, and 1 the
/// control.
class JudgedTestSet {
 public:
  JudgedTestSet(const mutation::Plan& plan, const ExtraSetEvaluator& evaluator,
                std::vector<std::size_t> parts, std::size_t models, double least_difference)
      : plan_(plan),
        evaluator_(evaluator),
        parts_(std::move(parts)),
        least_difference_(least_difference),
        verdicts_(models),
        vectors_(models) {}

  void set_originals(const std::vector<Instance>& instances) {
    scores_ = evaluator_.metric_values(instances, parts_);
    if (!stats::all_finite(scores_))
      throw RunError("a retrained original diverged, or its metric is not defined on the new set");
    samples_.push_back(samples_of(instances));
  }

  void judge(std::size_t model, const std::vector<Instance>& instances) {
    const std::vector<double> scores = evaluator_.metric_values(instances, parts_);
    const stats::KillOutcome verdict =
        stats::judge(scores_, scores, plan_.kill_rule(least_difference_));
    verdicts_[model] = {verdict.killed, verdict.p, verdict.effect_size, stats::mean(scores)};
    vectors_[model] =
        stats::d_vectors(samples_[0], samples_of(instances), plan_.kill_rule()).corrected;
  }

  const ConfirmedKill& verdict(std::size_t model) const { return verdicts_[model]; }

  ConfirmedSet summary() const {
    std::vector<const stats::DVector*> vectors;
    std::size_t killed = 0;
    for (std::size_t model = 2; model < verdicts_.size(); ++model) {
      vectors.push_back(&vectors_[model]);
      killed += verdicts_[model].killed ? 1 : 0;
    }
    return {.inputs = samples_[0].inputs(),
            .original = stats::mean(scores_),
            .killed = killed,
            .judged = vectors.size(),
            .k_score = static_cast<double>(killed) / static_cast<double>(vectors.size()),
            .d_distinct_corrected = stats::count_distinct(vectors),
            .d_score_corrected = stats::d_score(vectors)};
  }

 private:
  stats::InputSamples samples_of(const std::vector<Instance>& instances) const {
    InputScores all(instances.size());
    for (const std::size_t part : parts_) {
      const InputScores scores = evaluator_.input_scores(instances, part);
      for (std::size_t i = 0; i < all.size(); ++i)
        std::ranges::copy(scores[i], std::back_inserter(all[i]));
    }
    return stats::InputSamples(std::move(all));
  }

  const mutation::Plan& plan_;
  const ExtraSetEvaluator& evaluator_;
  std::vector<std::size_t> parts_;
  double least_difference_;
  /// These two hold the scores and samples of the originals.
  std::vector<double> scores_;
  std::vector<stats::InputSamples> samples_;
  std::vector<ConfirmedKill> verdicts_;
  std::vector<stats::DVector> vectors_;
};

}  // namespace

Confirmation confirm(const mutation::Plan& plan, Runner& runner, const mutation::Campaign& campaign,
                     const SetComparison& comparison) {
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
    groups.push_back(
        instances_of(plan, model, is_new ? InstanceRole::confirmation : InstanceRole::campaign));
  }
  const ExtraSetEvaluator evaluator(plan, runner, comparison.parts, groups, "confirming");
  // Identical originals make any difference significant, so the campaign's least difference
  // applies.
  const double least =
      campaign.identical_originals ? campaign.sets[Subject::test_index].least_difference : 0;
  JudgedTestSet before(plan, evaluator, comparison.before, models.size(), least);
  JudgedTestSet after(plan, evaluator, comparison.after, models.size(), least);
  evaluator.revisit(0, 1, [&](std::size_t, const std::vector<Instance>& instances) {
    for (JudgedTestSet* side : {&before, &after}) side->set_originals(instances);
  });
  evaluator.revisit(1, models.size(),
                    [&](std::size_t model, const std::vector<Instance>& instances) {
                      for (JudgedTestSet* side : {&before, &after}) side->judge(model, instances);
                    });

  const auto confirmed = [&](std::size_t model) -> ConfirmedMutant {
    return {models[model]->id, models[model]->description, is_target(models[model]),
            before.verdict(model), after.verdict(model)};
  };
  Confirmation result{before.summary(), after.summary(), {}, confirmed(1)};
  for (std::size_t model = 2; model < models.size(); ++model)
    result.mutants.push_back(confirmed(model));
  return result;
}

}  // namespace deepassay::strengthening
