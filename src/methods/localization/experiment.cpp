#include "methods/localization/experiment.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "methods/localization/results.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"

namespace deepassay::localization {
namespace {

using Numbers = std::vector<double>;

std::vector<std::size_t> usual_tops(const Study& study) {
  if (study.has_colour_images()) return {10, 20, 30, 40, 50, 70};
  return {1, 2, 3, 5, 10, 15};
}

Json mean_or_null(const Numbers& values) {
  return values.empty() ? Json() : json_number(stats::mean(values));
}

/// Calls `cell` for each true and predicted class.
template <class Cell>
Json table_of(const Series& series, const Cell& cell) {
  Json table = Json::array();
  for (std::size_t label = 0; label < series.runs.size(); ++label) {
    table.push_back(Json::array());
    for (std::size_t other = 0; other < series.runs.size(); ++other)
      table.back().push_back(cell(label, other));
  }
  return table;
}

Json describe_overlap(const Series& series) {
  Numbers sizes;
  Json table = table_of(series, [&](std::size_t label, std::size_t other) {
    const Run& pair = series.runs[label][other];
    if (label == other || pair.suspects.empty()) return Json();
    const std::size_t shared = overlap(pair.suspects, series.runs[label][label].suspects);
    sizes.push_back(static_cast<double>(shared));
    return Json(shared);
  });
  const bool none = sizes.empty();
  return {{"mean", mean_or_null(sizes)},
          {"min", none ? Json() : Json(std::ranges::min(sizes))},
          {"max", none ? Json() : Json(std::ranges::max(sizes))},
          {"deviation", none ? Json() : Json(stats::population_deviation(sizes))},
          {"table", std::move(table)}};
}

/// Of the runs of whole classes, or of those of pairs.
Json describe_granularity(const Series& series, bool whole_classes) {
  Numbers losses;
  Numbers accuracies;
  std::vector<std::size_t> kinds(series.runs.size());
  Json errors = table_of(series, [&](std::size_t label, std::size_t other) {
    if (const Run& own = series.runs[label][other];
        (label == other) == whole_classes && !own.judgements.empty()) {
      const Score score = score_of(own.judgements);
      losses.push_back(score.loss);
      accuracies.push_back(score.accuracy);
    }
    const Run& run = series.runs[label][whole_classes ? label : other];
    if (label == other || run.judgements.empty()) return Json();
    const auto hits = std::ranges::count(run.judgements, other, &Judgement::predicted);
    if (hits > 0) ++kinds[label];
    return Json(hits);
  });
  return {{"runs", losses.size()},
          {"loss", mean_or_null(losses)},
          {"accuracy", mean_or_null(accuracies)},
          {"kinds", kinds},
          {"errors", std::move(errors)}};
}

}  // namespace

Focus focus_of(std::size_t label, std::size_t predicted) {
  return label == predicted ? Focus{label} : Focus{label, predicted};
}

Settings experiment_settings(Settings settings, const Subject& subject) {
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

std::vector<Series> run_experiment(const Study& study) {
  const std::size_t classes = study.examiner.task().classes;
  std::vector<Series> all;
  for (const Formula* formula : study.settings.formulas) {
    for (const std::size_t top :
         study.settings.tops.empty() ? usual_tops(study) : study.settings.tops)
      all.push_back({formula, top, std::vector(classes, std::vector<Run>(classes))});
  }
  for_each_index(classes * classes, study.examiner.workers(), [&](std::size_t cell) {
    const Focus focus = focus_of(cell / classes, cell % classes);
    const Spectrum spectrum = study.spectra.spectrum(focus);
    const std::vector<std::size_t> seeds = study.seeds(focus);
    for (Series& series : all) {
      Run& run = series.runs[cell / classes][cell % classes];
      run.suspects = study.rank(focus, spectrum, *series.formula, series.top).suspects;
      if (!run.suspects.empty() && !seeds.empty())
        run.judgements = synthesize(study, seeds, run.suspects).judgements;
    }
  });
  return all;
}

Json describe_network(const std::string& name, const Study& study, std::span<const Series> all) {
  Json network{{"name", name}};
  network.update(describe_model(study));
  for (const Series& series : all) {
    network["series"].push_back({{"formula", series.formula->name},
                                 {"top", series.top == all_neurons ? Json(-1) : Json(series.top)},
                                 {"overlap", describe_overlap(series)},
                                 {"classes", describe_granularity(series, true)},
                                 {"pairs", describe_granularity(series, false)}});
  }
  return network;
}

Json compare_kinds_of_error(const Json& networks) {
  Json tests = Json::array();
  for (const Json& series : networks.at(0).at("series")) {
    Numbers of_classes;
    Numbers of_pairs;
    for (const Json& network : networks) {
      const Json& own = network.at("series").at(tests.size());
      for (const Json& kinds : own.at("classes").at("kinds")) of_classes.push_back(kinds);
      for (const Json& kinds : own.at("pairs").at("kinds")) of_pairs.push_back(kinds);
    }
    const stats::KillOutcome verdict = stats::judge(of_pairs, of_classes, {stats::Test::wilcoxon});
    tests.push_back({{"formula", series.at("formula")},
                     {"top", series.at("top")},
                     {"class_kinds", stats::mean(of_classes)},
                     {"pair_kinds", stats::mean(of_pairs)},
                     {"p", json_number(verdict.p)},
                     {"effect_size", json_number(verdict.effect_size)},
                     {"significant", verdict.p < stats::significance_level}});
  }
  return tests;
}

}  // namespace deepassay::localization
