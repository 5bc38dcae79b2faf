#include "methods/mutation/per_input.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/interrupt.hpp"
#include "stats/describe.hpp"
#include "stats/redundancy.hpp"

namespace deepassay::mutation {
namespace {

enum class Measure : std::uint8_t { right_class, loss, absolute, squared, error };

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double output_error(Measure measure, std::span<const float> outputs,
                    std::span<const float> targets) {
  double total = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double error = std::abs(static_cast<double>(outputs[i]) - targets[i]);
    if (std::isnan(error)) return error;
    total +=
        (measure == Measure::squared ? error * error : error) / static_cast<double>(outputs.size());
  }
  return total;
}

std::vector<double> measure_inputs(Measure measure, const Subject& subject, const ScoredSet& set,
                                   const Instance& instance) {
  const std::span<const float> targets = set.targets_in(subject);
  const Task& task = subject.task;
  const std::size_t width = task.target_width();
  // A metric of one step of a forecast counts only the outputs of that step.
  const bool is_of_step = subject.metric.type().parameter == "step";
  const std::size_t length = is_of_step ? width / task.steps : width;
  const std::size_t first =
      is_of_step ? (static_cast<std::size_t>(subject.metric.parameter) - 1) * length : 0;
  std::vector<double> values(targets.size() / width, not_a_number);
  if (instance.status != Instance::Status::trained) return values;
  const Outcomes& outcomes = instance.outcomes[set.source];
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t row = set.rows.empty() ? i : set.rows[i];
    const std::span<const float> target = targets.subspan(i * width, width);
    if (measure == Measure::loss) {
      values[i] = outcomes.losses[row];
    } else if (measure == Measure::absolute || measure == Measure::squared) {
      values[i] = output_error(measure, outcomes.output(row).subspan(first, length),
                               target.subspan(first, length));
    } else if (task.is_regression() || outcomes.finite || std::isfinite(outcomes.losses[row])) {
      const double error = outcomes.error(task, row, target);
      values[i] = measure == Measure::error ? error : static_cast<double>(error == 0);
    }
  }
  return values;
}

/// Returns the errors that the tolerance applies to.
std::vector<double> errors_of(const Subject& subject, const ScoredSet& set,
                              const Instance& instance) {
  const bool is_angle =
      subject.recipe.loss.name == "gaze_angle" && subject.metric.type().parameter != "tolerance";
  return measure_inputs(is_angle ? Measure::loss : Measure::error, subject, set, instance);
}

/// An entry is 1 if the instance gets that input right.
using Rightness = std::vector<std::uint8_t>;

struct SetSamples {
  stats::InputSamples samples;
  std::vector<Rightness> right;
};

std::vector<std::uint16_t> count_breaks(const SetSamples& originals, const SetSamples& mutant) {
  std::vector<std::uint16_t> counts(originals.samples.inputs());
  for (std::size_t instance = 0; instance < mutant.right.size(); ++instance) {
    const std::span<const std::uint8_t> before = originals.right[instance];
    const std::span<const std::uint8_t> after = mutant.right[instance];
    for (std::size_t i = 0; i < counts.size(); ++i)
      counts[i] += static_cast<std::uint16_t>(before[i] > after[i]);
  }
  return counts;
}

class InputAnalysis {
 public:
  InputAnalysis(const Plan& plan, Campaign& campaign)
      : plan_(plan),
        subject_(plan.subject()),
        settings_(plan.settings()),
        campaign_(campaign),
        mutants_(campaign.with_verdicts()),
        kills_(mutants_.size()) {}

  void run(Runner& runner) {
    const std::vector<std::vector<Job>> originals{plan_.original_jobs(settings_.instances)};
    runner.revisit(subject_, originals, [&](std::size_t, const std::vector<Instance>& instances) {
      if (subject_.task.has_error_threshold()) campaign_.tolerance = choose_tolerance(instances);
      for (const ScoredSet& set : std::span(campaign_.sets).subspan(plan_.first_set()))
        originals_.push_back(samples_of(set, instances));
    });
    std::vector<std::vector<Job>> groups;
    groups.reserve(mutants_.size());
    for (const JudgedMutant* judged : mutants_)
      groups.push_back(plan_.jobs(judged->mutant, settings_.instances));
    runner.revisit(subject_, groups,
                   [&](std::size_t index, const std::vector<Instance>& instances) {
                     compare(index, instances);
                   });
    find_redundant();
  }

 private:
  /// By default an error is right if the originals stay under it on nine inputs in ten.
  double choose_tolerance(const std::vector<Instance>& originals) const {
    if (settings_.tolerance) return *settings_.tolerance;
    if (subject_.metric.type().parameter == "tolerance") return subject_.metric.parameter;
    std::vector<double> limits;
    limits.reserve(originals.size());
    for (const Instance& original : originals) {
      limits.push_back(stats::quantile(
          errors_of(subject_, campaign_.sets[campaign_.triviality_set()], original), 0.9));
    }
    return stats::mean(limits);
  }

  /// A quick campaign's one original stands for every instance.
  SetSamples samples_of(const ScoredSet& set, const std::vector<Instance>& instances) const {
    std::vector<std::vector<double>> outcomes;
    std::vector<Rightness> right;
    for (std::size_t index = 0; index < settings_.instances; ++index) {
      const Instance& instance = instances[index % instances.size()];
      outcomes.push_back(input_outcomes(subject_, set, instance));
      Rightness& own = right.emplace_back(outcomes.back().size());
      if (campaign_.tolerance) {
        std::ranges::transform(errors_of(subject_, set, instance), own.begin(),
                               [limit = *campaign_.tolerance](double x) { return x <= limit; });
      } else {
        std::ranges::transform(outcomes.back(), own.begin(), [](double x) { return x == 1; });
      }
    }
    return {stats::InputSamples(std::move(outcomes)), std::move(right)};
  }

  void compare(std::size_t index, const std::vector<Instance>& instances) {
    JudgedMutant& judged = *mutants_[index];
    for (std::size_t set = plan_.first_set(); set < campaign_.sets.size(); ++set) {
      const SetSamples& originals = originals_[set - plan_.first_set()];
      const SetSamples own = samples_of(campaign_.sets[set], instances);
      judged.sets[set].vectors = stats::d_vectors(
          originals.samples, own.samples, plan_.kill_rule(least_input_change(originals.samples)));
      for (std::size_t i = 0; judged.mutant.after_training && i < instances.size(); ++i)
        judged.sets[set].damage += damage_of(campaign_.sets[set], originals.right[i], own.right[i]);
      if (set != campaign_.triviality_set()) continue;
      stats::InputKills kills(count_breaks(originals, own), instances.size());
      judged.triviality = kills.triviality();
      if (judged.mutant.kind != nullptr && judged.is_killed_by_any_set())
        kills_[index] = std::move(kills);
    }
  }

  /// Beside a single original, any steady change of an error is significant, even one of rounding.
  /// So a change must reach 1% of the mean error to count.
  double least_input_change(const stats::InputSamples& original) const {
    if (!settings_.quick || !subject_.task.has_error_threshold()) return 0;
    double sum = 0;
    for (std::size_t i = 0; i < original.inputs(); ++i) sum += std::abs(original.mean(i));
    return 0.01 * sum / static_cast<double>(original.inputs());
  }

  Damage damage_of(const ScoredSet& set, const Rightness& before, const Rightness& after) const {
    const auto was_right = static_cast<double>(std::ranges::count(before, 1));
    const auto is_right = static_cast<double>(std::ranges::count(after, 1));
    if (was_right == 0 || is_right < settings_.discard_below * was_right) return {};
    const std::span<const float> labels = set.targets_in(subject_);
    std::vector<double> classes(subject_.task.classes);
    double broken = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i] <= after[i]) continue;
      ++broken;
      if (!classes.empty()) classes[static_cast<std::size_t>(labels[i])] = 1;
    }
    return {1, broken / was_right, stats::mean(classes)};
  }

  void find_redundant() {
    for (std::size_t index = 0; index < mutants_.size(); ++index) {
      throw_if_interrupted();
      const std::optional<stats::InputKills>& own = kills_[index];
      if (!own) continue;
      const auto harder = std::ranges::find_if(
          kills_, [&](const auto& other) { return other && other->makes_redundant(*own); });
      if (harder != kills_.end())
        mutants_[index]->redundant_to = mutants_[harder - kills_.begin()]->mutant.id;
    }
  }

  const Plan& plan_;
  const Subject& subject_;
  const Settings& settings_;
  Campaign& campaign_;
  std::vector<JudgedMutant*> mutants_;
  /// There is one entry for each set from Plan::first_set() on.
  std::vector<SetSamples> originals_;
  /// Only the mutants that some set kills have an entry.
  std::vector<std::optional<stats::InputKills>> kills_;
};

}  // namespace

std::vector<double> input_outcomes(const Subject& subject, const ScoredSet& set,
                                   const Instance& instance) {
  // The name of a user's metric says nothing about it.
  const std::string metric = subject.metric.own_type ? "" : subject.metric.name;
  Measure measure = metric == "rmse" || metric == "step_rmse" || metric == "r2" ? Measure::squared
                                                                                : Measure::absolute;
  if (subject.task.is_segmentation()) measure = Measure::error;
  if (metric == "loss") measure = Measure::loss;
  if (!subject.task.has_error_threshold()) measure = Measure::right_class;
  return measure_inputs(measure, subject, set, instance);
}

void analyse_inputs(const Plan& plan, Runner& runner, Campaign& campaign) {
  InputAnalysis(plan, campaign).run(runner);
}

}  // namespace deepassay::mutation
