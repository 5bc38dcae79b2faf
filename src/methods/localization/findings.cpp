#include "methods/localization/findings.hpp"

#include <algorithm>
#include <set>

#include "core/parallel.hpp"

namespace deepassay::localization {
namespace {

std::size_t failures_in(const Study& study, const Focus& focus) {
  std::size_t count = 0;
  for (const Spectra::Cell* cell : study.spectra.cells_of(focus, true)) count += cell->rows.size();
  return count;
}

void add_most_frequent_first(const Study& study, const std::vector<Focus>& foci,
                             std::size_t examine, std::vector<Finding>& findings) {
  std::vector<Finding> more;
  for (const Focus& focus : foci) {
    if (focus != study.settings.focus)
      more.push_back({.focus = focus, .failing = failures_in(study, focus)});
  }
  std::ranges::stable_sort(more, std::greater<>(), &Finding::failing);
  for (std::size_t i = 0; i < std::min(examine, more.size()); ++i) more[i].examined = true;
  findings.insert(findings.end(), more.begin(), more.end());
}

std::vector<Finding> list_findings(const Study& study) {
  const Focus& asked = study.settings.focus;
  std::vector<Finding> findings{{.focus = asked, .examined = true}};
  const std::size_t classes = study.examiner.task().classes;
  std::vector<Focus> confusions;
  for (const auto& [key, cell] : study.spectra.cells()) {
    if (classes > 0 && key.fails && !asked.predicted &&
        asked.label.value_or(key.label) == key.label)
      confusions.push_back({key.label, key.predicted});
  }
  std::vector<Focus> labels;
  for (std::size_t label = 0; label < classes; ++label) {
    if (asked.label.value_or(label) == label) labels.push_back({label});
  }
  const std::size_t examine = asked.predicted ? 0 : study.settings.examine;
  // Of two classes, each has only one confusion.
  add_most_frequent_first(study, confusions, classes == 2 && asked.label ? 0 : examine, findings);
  add_most_frequent_first(study, labels, classes == 2 ? 0 : examine, findings);
  return findings;
}

void rank(const Study& study, Finding& finding) {
  const Spectrum spectrum = study.spectra.spectrum(finding.focus);
  const Formula& formula = study.settings.formula();
  finding.status = study.status(spectrum, formula);
  finding.passing = spectrum.passing.inputs;
  finding.failing = spectrum.failing.inputs;
  finding.ranking = study.rank(finding.focus, spectrum, formula, study.settings.top());
  std::vector<double>& scores = finding.ranking.scores;
  for (const std::size_t neuron : finding.ranking.suspects) {
    finding.counts.push_back(Counts::of(spectrum, neuron));
    if (!scores.empty()) finding.scores.push_back(scores[neuron]);
  }
  finding.examined = finding.examined && !finding.ranking.suspects.empty();
  if (scores.empty()) return;
  for (const engine::ProbedLayer& layer : study.layers())
    finding.layer_scores.push_back(
        std::ranges::max(std::span(scores).subspan(layer.first_neuron, layer.neurons)));
  if (!finding.examined) scores = std::vector<double>();
}

void examine(const Study& study, Finding& finding) {
  if (!finding.ranking.scores.empty() && finding.failing > 1)
    finding.stability = stability(study, finding.focus, finding.ranking);
  const std::vector<std::size_t> seeds = study.seeds(finding.focus);
  if (seeds.empty() || !can_synthesize(study)) return;
  Synthesis exact = synthesize(study, seeds, finding.ranking.suspects);
  Synthesis stored = as_stored(study, exact);
  finding.synthesized = {std::move(exact), std::move(stored)};
}

void compare_granularities(std::vector<Finding>& findings) {
  std::map<Focus, const Ranking*> rankings;
  for (const Finding& finding : findings) rankings[finding.focus] = &finding.ranking;
  for (Finding& finding : findings) {
    if (!finding.focus.predicted || finding.ranking.suspects.empty()) continue;
    finding.overlap_with_class =
        overlap(finding.ranking.suspects, rankings.at({finding.focus.label})->suspects);
  }
}

}  // namespace

std::vector<Finding> find_suspects(const Study& study) {
  std::vector<Finding> findings = list_findings(study);
  for_each_index(findings.size(), study.examiner.workers(), [&](std::size_t index) {
    rank(study, findings[index]);
    if (findings[index].examined) examine(study, findings[index]);
  });
  compare_granularities(findings);
  for (Finding& finding : findings) {
    if (finding.examined && finding.failing > 0)
      finding.silencing = silence(study, finding.focus, finding.ranking.suspects);
  }
  return findings;
}

std::vector<NewInput> stored_failures(std::span<const Finding> findings) {
  std::vector<NewInput> failures;
  std::set<std::vector<std::vector<float>>> seen;
  for (const Finding& finding : findings) {
    if (!finding.synthesized) continue;
    const Synthesis& stored = finding.synthesized->stored;
    for (std::size_t i = 0; i < stored.inputs.size(); ++i) {
      if (stored.judgements[i].fails && seen.insert(stored.inputs[i].samples).second)
        failures.push_back(stored.inputs[i]);
    }
  }
  return failures;
}

}  // namespace deepassay::localization
