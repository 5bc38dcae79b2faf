#include "methods/localization/experiment.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "methods/localization/synthesis.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"

namespace deepassay::localization {
namespace {

/// These are the values of k in DeepFaultGr's study, for CIFAR-10 and for MNIST.
std::vector<std::size_t> usual_tops(const NeuronAnalysis& analysis) {
  if (analysis.has_colour_images()) return {10, 20, 30, 40, 50, 70};
  return {1, 2, 3, 5, 10, 15};
}

SuspectOverlap overlap_of(const RunSeries& series) {
  const std::size_t classes = series.runs.size();
  SuspectOverlap result{.table = no_pair_counts(classes)};
  std::vector<double> sizes;
  for (std::size_t label = 0; label < classes; ++label) {
    for (std::size_t other = 0; other < classes; ++other) {
      const ExperimentRun& pair = series.runs[label][other];
      if (label == other || pair.suspects.empty()) continue;
      const std::size_t shared = overlap(pair.suspects, series.runs[label][label].suspects);
      result.table[label][other] = shared;
      sizes.push_back(static_cast<double>(shared));
    }
  }
  if (sizes.empty()) return result;
  return {stats::mean(sizes), std::ranges::min(sizes), std::ranges::max(sizes),
          stats::population_deviation(sizes), result.table};
}

/// Scores the runs of whole classes, or those of pairs.
GranularityScore score_granularity(const RunSeries& series, bool whole_classes) {
  const std::size_t classes = series.runs.size();
  GranularityScore result{.kinds = std::vector<std::size_t>(classes),
                          .errors = no_pair_counts(classes)};
  std::vector<double> losses;
  std::vector<double> accuracies;
  for (std::size_t label = 0; label < classes; ++label) {
    for (std::size_t other = 0; other < classes; ++other) {
      const ExperimentRun& run = series.runs[label][whole_classes ? label : other];
      if (run.judgements.empty()) continue;
      if ((label == other) == whole_classes) {
        const LossAndAccuracy score = score_of(run.judgements);
        losses.push_back(score.loss);
        accuracies.push_back(score.accuracy);
      }
      if (label == other) continue;
      result.errors[label][other] = count_hits(run.judgements, other);
      if (result.errors[label][other] != 0U) ++result.kinds[label];
    }
  }
  if (losses.empty()) return result;
  return {losses.size(), stats::mean(losses), stats::mean(accuracies), result.kinds, result.errors};
}

}  // namespace

Focus focus_of(std::size_t label, std::size_t predicted) {
  return label == predicted ? Focus{label} : Focus{label, predicted};
}

LocalizationSettings experiment_settings(LocalizationSettings settings, const Subject& subject) {
  if (!subject.task.is_classification())
    throw InputError("--experiment compares classes with confusions, which a regression lacks");
  if (subject.task.classes > most_experiment_classes) {
    throw InputError("--experiment runs every pair of classes, so it takes at most {}, not {}",
                     most_experiment_classes, subject.task.classes);
  }
  if (settings.focus.label) throw InputError("--experiment covers every class; leave out --class");
  if (std::ranges::all_of(subject.test()->inputs(), &Input::holds_only_ids))
    throw InputError("--experiment synthesises inputs along gradients, which ids and texts lack");
  if (settings.formulas.empty()) {
    for (const char* name : {"tarantula", "ochiai", "dstar", "random"})
      settings.formulas.push_back(&get_named(formulas(), name, "formula"));
  }
  return settings;
}

std::vector<RunSeries> run_experiment(const NeuronAnalysis& analysis) {
  const std::size_t classes = analysis.evaluator.task().classes;
  std::vector<RunSeries> all;
  for (const Formula* formula : analysis.settings.formulas) {
    for (const std::size_t top :
         analysis.settings.tops.empty() ? usual_tops(analysis) : analysis.settings.tops)
      all.push_back({formula, top, std::vector(classes, std::vector<ExperimentRun>(classes))});
  }
  for_each_index(classes * classes, analysis.evaluator.workers(), [&](std::size_t cell) {
    const Focus focus = focus_of(cell / classes, cell % classes);
    const Spectrum spectrum = analysis.spectra.spectrum(focus);
    const std::vector<std::size_t> seeds = analysis.seeds(focus);
    for (RunSeries& series : all) {
      ExperimentRun& run = series.runs[cell / classes][cell % classes];
      run.suspects = analysis.rank(focus, spectrum, *series.formula, series.top).suspects;
      if (!run.suspects.empty() && !seeds.empty())
        run.judgements = synthesize(analysis, seeds, run.suspects).judgements;
    }
  });
  return all;
}

NetworkSummary summarize_network(const std::string& name, const NeuronAnalysis& analysis,
                                 std::span<const RunSeries> all) {
  NetworkSummary network{name, analysis.model_summary()};
  for (const RunSeries& series : all) {
    network.series.push_back({{std::string(series.formula->name), written_top(series.top)},
                              overlap_of(series),
                              score_granularity(series, true),
                              score_granularity(series, false)});
  }
  return network;
}

std::vector<ErrorKindsTest> compare_kinds_of_error(std::span<const NetworkSummary> networks) {
  std::vector<ErrorKindsTest> tests;
  for (const SeriesSummary& series : networks[0].series) {
    std::vector<double> of_classes;
    std::vector<double> of_pairs;
    for (const NetworkSummary& network : networks) {
      const SeriesSummary& own = network.series.at(tests.size());
      of_classes.insert(of_classes.end(), own.classes.kinds.begin(), own.classes.kinds.end());
      of_pairs.insert(of_pairs.end(), own.pairs.kinds.begin(), own.pairs.kinds.end());
    }
    const stats::KillOutcome test = stats::judge(of_pairs, of_classes, {stats::Test::wilcoxon});
    tests.push_back({series.ranking, stats::mean(of_classes), stats::mean(of_pairs), test.p,
                     test.effect_size, test.p < stats::significance_level});
  }
  return tests;
}

}  // namespace deepassay::localization
