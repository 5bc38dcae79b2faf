#include "methods/mutation/originals.hpp"

#include <algorithm>
#include <cmath>

#include "core/hash.hpp"
#include "core/registry.hpp"
#include "methods/mutation/baseline.hpp"
#include "methods/mutation/file_score.hpp"
#include "methods/mutation/weak_set.hpp"
#include "stats/describe.hpp"
#include "training/capabilities.hpp"

namespace deepassay::mutation {
namespace {

/// The hash is equal for instances that answer alike on every input.
std::uint64_t hash_of_answers(const Instance& instance) {
  std::uint64_t hash = 0;
  const auto add = [&](const auto& values) {
    hash = hash64({reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()},
                  hash);
  };
  for (const Outcomes& outcomes : instance.outcomes) {
    add(outcomes.losses);
    add(outcomes.classes);
    add(outcomes.outputs);
    add(outcomes.pixel_counts);
  }
  return hash;
}

/// Whether the originals' mean beats `baseline` by more than twice its standard error.
bool beats_baseline(std::span<const double> originals, double baseline, bool lower_is_better) {
  const double gain = (stats::mean(originals) - baseline) * (lower_is_better ? -1 : 1);
  const double error =
      std::sqrt(stats::sample_variance(originals) / static_cast<double>(originals.size()));
  return gain > (2 * error) + (1e-9 * std::abs(baseline));
}

class Originals {
 public:
  Originals(const Plan& plan, Budget* budget)
      : plan_(plan), subject_(plan.subject()), settings_(plan.settings()), budget_(budget) {}

  Campaign start(Runner& runner) {
    campaign_.warnings = plan_.warnings();
    train(runner);
    add_weak_set();
    add_partial_scores();
    for (ScoredSet& set : campaign_.sets) {
      // In a quick campaign, one model stands for every instance.
      set.pool.resize(settings_.pool_size(), double{set.pool[0]});
      set.originals = set.pool;
      set.originals.resize(settings_.instances);
      set.judged = settings_.early_stop ? &set == &campaign_.sets[Subject::test_index]
                                        : set.source >= plan_.first_set();
    }
    require_as_good_as_file();
    require_better_than_guessing();
    require_other_seeds();
    return std::move(campaign_);
  }

 private:
  /// The published tools judge whatever originals they get.
  bool is_compat() const { return !settings_.conventions.name.empty(); }

  void train(Runner& runner) {
    const std::size_t wanted = settings_.pool_size();
    std::vector<Job> jobs =
        plan_.original_jobs(budget_ != nullptr ? budget_->take(wanted) : wanted);
    const std::size_t count = jobs.size();
    for (const NamedSet& set : subject_.sets) {
      campaign_.sets.push_back(
          {.name = set.name, .source = campaign_.sets.size(), .pool = std::vector<double>(count)});
    }
    const std::optional<std::size_t> compared =
        settings_.quick ? std::nullopt : settings_.file_comparison_set;
    if (compared) jobs.push_back(file_job(subject_, *compared));
    on_test_.resize(count);
    on_train_.resize(compared == Subject::train_index ? settings_.instances : 0);
    Names failures(jobs.size());
    std::set<std::uint64_t> answers;
    const auto consume = [&](std::size_t index, Instance instance) {
      if (instance.status != Instance::Status::trained) {
        failures[index] = fmt::format(
            "{} {}: {}",
            index < count ? fmt::format("original instance {}", index) : "the model file",
            enum_name(instance.status), instance.reason);
      } else if (index == count) {
        of_file_ = std::move(instance.outcomes.back());
      } else {
        if (index < settings_.instances) answers.insert(hash_of_answers(instance));
        keep(index, std::move(instance));
      }
    };
    bool is_whole = budget_ == nullptr || count == wanted;
    try {
      runner.run(subject_, jobs, "originals", consume);
    } catch (const Interrupted&) {
      if (budget_ == nullptr || is_stop_requested()) throw;
      is_whole = false;
    }
    require_finite(std::move(failures));
    if (!is_whole) keep_finished();
    campaign_.identical_originals = !settings_.quick && !is_compat() && answers.size() == 1;
    for (ScoredSet& set : std::span(campaign_.sets).subspan(plan_.first_set()))
      set_least_difference(set, of_first_[set.source]);
  }

  /// Goes on with the originals that were trained when the budget ended.
  void keep_finished() {
    const auto is_missing = [](const Outcomes& outcomes) { return outcomes.losses.empty(); };
    const auto finished =
        static_cast<std::size_t>(std::ranges::find_if(on_test_, is_missing) - on_test_.begin());
    // One original shows nothing of the spread, so there is no answer to give.
    if (finished < 2) throw Interrupted();
    budget_->end(finished);
    for (ScoredSet& set : campaign_.sets) set.pool.resize(settings_.instances);
    on_test_.resize(settings_.instances);
    on_train_.resize(std::min(on_train_.size(), settings_.instances));
  }

  void keep(std::size_t index, Instance instance) {
    for (ScoredSet& set : std::span(campaign_.sets).subspan(plan_.first_set()))
      set.pool[index] = set.measure(subject_, instance);
    campaign_.cpus.insert(instance.cpu);
    if (index == 0) of_first_ = instance.outcomes;
    if (!subject_.metric.type().needs_outputs && index > 0) {
      for (Outcomes& outcomes : instance.outcomes) outcomes.compact(subject_.task);
    }
    on_test_[index] = std::move(instance.outcomes[Subject::test_index]);
    if (index < on_train_.size())
      on_train_[index] = std::move(instance.outcomes[Subject::train_index]);
  }

  /// A single model has no variance between seeds to measure an effect against, so the standard
  /// error of the metric, from resamples of the inputs, takes its place.
  void set_least_difference(ScoredSet& set, const Outcomes& outcomes) const {
    if (!(settings_.quick || campaign_.identical_originals) || !outcomes.finite) return;
    DataView all = DataView::of(subject_.sets[set.source].data);
    if (!set.rows.empty()) all = all.select(set.rows);
    Random random(Stream(subject_.seed).child("resampled inputs"));
    std::vector<double> scores;
    std::vector<std::size_t> rows(all.size());
    for (int resample = 0; resample < 100; ++resample) {
      for (std::size_t& row : rows) row = random.below(rows.size());
      const double score =
          subject_.metric.of(subject_.task, all.select(rows).targets, outcomes.select(rows));
      if (std::isfinite(score)) scores.push_back(score);
    }
    // A retrained mutant also differs from the single original by that original's own random error.
    const double errors = settings_.quick ? stats::least_effect_size : 1;
    if (!scores.empty()) set.least_difference = errors * stats::population_deviation(scores);
  }

  void require_finite(Names failures) const {
    for (const ScoredSet& set : campaign_.sets) {
      if (stats::all_finite(set.pool)) continue;
      failures.push_back(
          fmt::format("an original's metric on the set {} is not finite", quote(set.name)));
    }
    std::erase(failures, "");
    if (failures.empty()) return;
    if (!capabilities_of(subject_).gives_model)
      throw UnusableOriginal("{}; no mutant was trained", failures[0]);
    if (settings_.quick)
      throw UnusableOriginal("{}; no mutant was made. Try 'deepassay check'", failures[0]);
    throw UnusableOriginal(
        "{}; no mutant was trained. Lower the learning rate or scale the inputs, and "
        "try the result with 'deepassay train'",
        failures[0]);
  }

  /// Leaves out the originals that only fill the pool, so that --posterior changes no other
  /// verdict.
  std::span<const Outcomes> judged_originals() const {
    return std::span(on_test_).first(std::min(on_test_.size(), settings_.instances));
  }

  /// If retraining does not reproduce the model file, its mutants say nothing about that model.
  void require_as_good_as_file() {
    if (!of_file_) return;
    const bool on_test = on_train_.empty();
    if (on_test) campaign_.model_file = score_file(subject_, *of_file_);
    const std::optional<std::string> problem =
        shortfall_of(subject_, on_test ? Subject::test_index : Subject::train_index,
                     on_test ? judged_originals() : on_train_, *of_file_);
    if (!problem) return;
    if (!settings_.allow_weak_original && !is_compat()) {
      throw UnusableOriginal(
          "{}, so no mutant was trained. Under 'training', set 'learning_rate' (now {:g}; a file "
          "holds the learning rate that training ended with), 'epochs' (now {}) and 'batch_size' "
          "(now {}) "
          "as the model was trained, or 'start' if it was fine-tuned. --allow-weak-original goes "
          "on regardless",
          *problem, subject_.recipe.optimizer.learning_rate, subject_.recipe.epochs,
          subject_.recipe.batch_size);
    }
    campaign_.warnings.push_back(*problem);
  }

  /// A network that is trained by gradient steps nearly always draws random numbers, so its
  /// identical instances are one seed over and over.
  void require_other_seeds() const {
    if (!campaign_.identical_originals || settings_.deterministic ||
        !capabilities_of(subject_).may_fix_its_seed)
      return;
    throw UnusableOriginal(
        "all {} originals are identical, so a fault cannot be told from a lucky seed, and no "
        "mutant was trained. Let {} draw its random numbers from its framework's global "
        "generator; if it draws none, set 'deterministic: true' under 'mutation'",
        settings_.instances, describe_trainer(subject_).program.value_or("the script"));
  }

  void require_better_than_guessing() {
    const Metric metric = baseline_metric(subject_);
    std::vector<double> scores;
    for (const Outcomes& outcomes : judged_originals())
      scores.push_back(metric.of(subject_.task, subject_.test()->targets(), outcomes));
    scores.resize(settings_.instances, double{scores[0]});
    const double baseline = best_constant_score(subject_, metric);
    // A metric of the user's, such as a correlation, may have no value for a constant.
    if (metric.own_type && std::isnan(baseline)) return;
    if (beats_baseline(scores, baseline, metric.type().lower_is_better)) return;
    const double mean = stats::mean(scores);
    const bool is_ahead = metric.type().lower_is_better ? mean < baseline : mean > baseline;
    const std::string problem = fmt::format(
        "the original does no better than a constant guess: its {} on the test set is {:.4g}, and "
        "the guess's is {:.4g}{}",
        metric.label(subject_.task), mean, baseline,
        is_ahead ? " (its instances vary too much to tell; more --instances may)" : "");
    if (!settings_.allow_weak_original)
      throw UnusableOriginal("{}, so {}. --allow-weak-original goes on regardless", problem,
                             advice());
    campaign_.warnings.push_back(problem);
  }

  std::string advice() const {
    if (subject_.metric.own_type) return "no mutant was made. Check the metric's 'lower_is_better'";
    if (settings_.quick) return "no mutant was made. Check 'preprocess' and the labels";
    return fmt::format(
        "no mutant was trained. On the training set its {} is {:.4g}: if that is poor too, improve "
        "the training; if not, check the test set's scale and labels",
        subject_.metric.label(subject_.task),
        stats::mean(campaign_.sets[Subject::train_index].originals));
  }

  void add_partial_scores() {
    for (const Metric& metric : partial_metrics(subject_.task)) {
      std::vector<double> scores;
      for (const Outcomes& outcomes : judged_originals())
        scores.push_back(metric.of(subject_.task, subject_.test()->targets(), outcomes));
      if (stats::all_finite(scores))
        campaign_.partial_scores.emplace_back(metric.label(subject_.task), stats::mean(scores));
    }
  }

  void add_weak_set() {
    const WeakSetRequest& request = settings_.weak;
    if (!request.wanted || settings_.early_stop) return;
    if (!request.set.empty()) {
      const std::size_t source = get_named(campaign_.sets, request.set, "set").source;
      if (source >= plan_.first_set()) campaign_.weak_set = source;
      return;
    }
    // A regression's weak set needs several originals to compare, and a quick campaign has only
    // one.
    if (settings_.quick && !subject_.task.is_classification()) return;
    auto [rows, description] = derive_weak_rows(subject_, judged_originals(), request);
    ScoredSet weak{"weak", Subject::test_index, rows,
                   DataView::of(subject_.test()).select(rows).targets, description};
    if (rows.empty() || !subject_.metric.is_defined_on(subject_.task, weak.targets)) {
      campaign_.warnings.push_back(
          fmt::format("no weak set is scored: the metric is not defined on {} ({})", description,
                      count_of(rows.size(), "input")));
      return;
    }
    for (const Outcomes& outcomes : on_test_)
      weak.pool.push_back(subject_.metric.of(subject_.task, weak.targets, outcomes.select(rows)));
    set_least_difference(weak, on_test_[0].select(rows));
    campaign_.weak_set = campaign_.sets.size();
    campaign_.sets.push_back(std::move(weak));
  }

  const Plan& plan_;
  const Subject& subject_;
  const Settings& settings_;
  Budget* budget_;
  std::vector<Outcomes> on_test_;
  /// These are kept only if the originals are compared with the model file on the training set.
  std::vector<Outcomes> on_train_;
  /// These are the first original's outcomes on every set.
  std::vector<Outcomes> of_first_;
  std::optional<Outcomes> of_file_;
  Campaign campaign_;
};

}  // namespace

Campaign start_campaign(const Plan& plan, Runner& runner, Budget* budget) {
  return Originals(plan, budget).start(runner);
}

}  // namespace deepassay::mutation
