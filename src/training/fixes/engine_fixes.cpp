#include "training/fixes/engine_fixes.hpp"

#include <algorithm>
#include <cmath>

#include "training/capabilities.hpp"

namespace deepassay::diagnosis {
namespace {

std::vector<Edit> recipe_edits(const Recipe& recipe, const Json& values) {
  std::vector<Edit> edits;
  const double factor = values.value("rate", 1.0);
  if (values.contains("adam")) {
    Optimizer adam = optimizer_preset("adam");
    adam.learning_rate = values.at("adam").get<double>() * factor;
    edits.emplace_back(SetRecipeField{"/optimizer", adam});
  } else if (values.contains("rate")) {
    edits.emplace_back(
        SetRecipeField{"/optimizer/learning_rate", recipe.optimizer.learning_rate * factor});
  }
  if (values.contains("epochs"))
    edits.emplace_back(SetRecipeField{"/epochs", recipe.epochs * values.at("epochs").get<int>()});
  return edits;
}

class EngineFixes final : public FixTrainer {
 public:
  EngineFixes(const Subject& subject, Runner& runner, const WatchedRun& watched)
      : subject_(subject),
        runner_(runner),
        metric_{watched.metric.value_or("")},
        watched_(watched.scores) {}

  bool can_train(const FixTrial& trial) const override {
    return std::ranges::all_of(trial.remedies, is_edit_of_recipe);
  }

  double seconds_for(const FixTrials& trials) const override {
    return trials.empty() ? 0 : runner_.estimate(subject_, jobs_of(trials)).seconds;
  }

  TrialScores train(const FixTrials& trials, double /*seconds_left*/) override {
    TrialScores scores(trials.size());
    runner_.run(subject_, jobs_of(trials), "fixes", [&](std::size_t index, const Instance& own) {
      if (own.has_failed()) return;
      scores[index] = {.train = score_of(own, Subject::train_index, watched_.train),
                       .test = score_of(own, Subject::test_index, watched_.test)};
    });
    return scores;
  }

 private:
  /// With the originals' streams, a fix is paired with the original of its seed.
  std::vector<Job> jobs_of(const FixTrials& trials) const {
    std::vector<Job> jobs;
    for (const FixTrial& trial : trials) {
      Job& job = jobs.emplace_back(original_jobs(subject_, 1)[0]);
      job.replicate = trial.seed;
      if (trial.remedies.empty()) continue;
      job.original = false;
      job.variant = std::make_shared<Variant>(
          Variant::of(subject_, recipe_edits(subject_.recipe, trial.values())));
    }
    return jobs;
  }

  /// It is the same as in hook/diagnosis/scoring.py.
  SetScore score_of(const Instance& instance, std::size_t set,
                    const std::optional<SetScore>& watched) const {
    constexpr double worst = 1e6;
    const double guess = watched.value_or(SetScore()).guess;
    const double value = instance.measure(metric_, subject_, set);
    if (!std::isfinite(value)) return {.guess = guess, .error = worst};
    const double error = metric_.type().lower_is_better ? value / guess : (1 - value) / (1 - guess);
    return {
        .value = value, .guess = guess, .error = std::isnan(error) ? 0 : std::min(error, worst)};
  }

  const Subject& subject_;
  Runner& runner_;
  Metric metric_;
  Scores watched_;
};

}  // namespace

bool is_edit_of_recipe(const Remedy& remedy) {
  return remedy.name == "rate" || remedy.name == "adam" || remedy.name == "epochs";
}

std::unique_ptr<FixTrainer> make_engine_fixes(const Subject& subject, Runner& runner,
                                              const WatchedRun& watched) {
  const bool is_copy = describe_trainer(subject).kind == "engine";
  const bool has_same_sets = watched.scores.test && !watched.scores.validation &&
                             subject.test()->rows() == watched.test_rows;
  if (!is_copy || !has_same_sets || usual_metric(subject.task).name != watched.metric)
    return nullptr;
  return std::make_unique<EngineFixes>(subject, runner, watched);
}

}  // namespace deepassay::diagnosis
