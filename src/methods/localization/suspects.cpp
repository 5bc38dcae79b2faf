#include "methods/localization/suspects.hpp"

#include <algorithm>
#include <set>

#include "core/parallel.hpp"
#include "methods/localization/checks.hpp"
#include "stats/describe.hpp"

namespace deepassay::localization {
namespace {

// These limits keep the result, and so the page, small for wide layers and many seeds.
constexpr std::size_t most_examples = 10;
constexpr std::size_t most_cells_in_map = 128;

void add_most_frequent_first(const NeuronAnalysis& analysis, const std::vector<Focus>& foci,
                             std::size_t examine, std::vector<RankedFocus>& all) {
  std::vector<SuspectList> more;
  for (const Focus& focus : foci) {
    if (focus != analysis.settings.focus)
      more.push_back({.focus = focus, .failing = analysis.spectra.count(focus, true)});
  }
  std::ranges::stable_sort(more, std::greater<>(), &SuspectList::failing);
  for (std::size_t i = 0; i < more.size(); ++i) {
    more[i].examined = i < examine;
    all.push_back({more[i]});
  }
}

std::vector<RankedFocus> list_foci(const NeuronAnalysis& analysis) {
  const Focus& asked = analysis.settings.focus;
  std::vector<RankedFocus> all{{.list = {.focus = asked, .examined = true}}};
  const std::size_t classes = analysis.evaluator.task().classes;
  std::vector<Focus> confusions;
  for (const auto& [key, cell] : analysis.spectra.cells()) {
    if (classes > 0 && key.fails && !asked.predicted &&
        asked.label.value_or(key.label) == key.label)
      confusions.push_back({key.label, key.predicted});
  }
  std::vector<Focus> labels;
  for (std::size_t label = 0; label < classes; ++label) {
    if (asked.label.value_or(label) == label) labels.push_back({label});
  }
  const std::size_t examine = asked.predicted ? 0 : analysis.settings.examine;
  // With two classes, a class and its only confusion have the same inputs, so one is examined.
  add_most_frequent_first(analysis, confusions, classes == 2 && asked.label ? 0 : examine, all);
  add_most_frequent_first(analysis, labels, classes == 2 ? 0 : examine, all);
  return all;
}

/// Returns the highest score in each of up to `most` runs of neighbouring neurons.
std::vector<double> pooled_scores(const engine::ProbedLayer& layer, std::span<const double> scores,
                                  std::size_t most) {
  std::vector<double> cells(std::min(layer.neurons, most));
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const std::size_t first = cell * layer.neurons / cells.size();
    const std::size_t end = (cell + 1) * layer.neurons / cells.size();
    cells[cell] = std::ranges::max(scores.subspan(layer.first_neuron + first, end - first));
  }
  return cells;
}

void rank_focus(const NeuronAnalysis& analysis, RankedFocus& ranked) {
  SuspectList& list = ranked.list;
  const Spectrum spectrum = analysis.spectra.spectrum(list.focus);
  const Formula& formula = analysis.settings.formula();
  const NeuronRanking ranking =
      analysis.rank(list.focus, spectrum, formula, analysis.settings.top());
  ranked.neurons = ranking.suspects;
  list.status = analysis.status(spectrum, formula);
  list.passing = spectrum.passing.inputs;
  list.failing = spectrum.failing.inputs;
  list.tie_at_cut = ranking.tie_at_cut;
  list.examined = list.examined && !ranking.suspects.empty();
  if (list.passing + list.failing > 0) {
    const LossAndAccuracy score = score_of(analysis.spectra, list.focus);
    list.loss = score.loss;
    list.accuracy = score.accuracy;
  }
  for (const std::size_t neuron : ranking.suspects) {
    const engine::ProbedLayer& layer = analysis.layer_of(neuron);
    const std::size_t cf = spectrum.failing.active[neuron];
    const std::size_t cs = spectrum.passing.active[neuron];
    list.suspects.push_back(
        {layer.name, neuron - layer.first_neuron,
         ranking.scores.empty() ? std::nullopt : std::optional(ranking.scores[neuron]), cf,
         list.failing - cf, cs, list.passing - cs});
  }
  if (ranking.scores.empty()) return;
  std::vector<double>& best = list.layer_scores.emplace();
  for (const engine::ProbedLayer& layer : analysis.layers())
    best.push_back(pooled_scores(layer, ranking.scores, 1)[0]);
  if (!list.examined) return;
  std::vector<std::vector<double>>& map = list.score_map.emplace();
  for (const engine::ProbedLayer& layer : analysis.layers())
    map.push_back(pooled_scores(layer, ranking.scores, most_cells_in_map));
}

SynthesisScore score_synthesis(const NeuronAnalysis& analysis, const Focus& focus,
                               const Synthesis& synthesis) {
  const LossAndAccuracy means = score_of(synthesis.judgements);
  SynthesisScore score{
      .loss = means.loss, .accuracy = means.accuracy, .mean_l1 = synthesis.mean_l1};
  for (std::size_t i = 0; i < synthesis.inputs.size(); ++i) {
    if (analysis.evaluator.task().is_classification()) {
      score.predictions.emplace_back(synthesis.judgements[i].predicted);
    } else if (analysis.evaluator.task().is_segmentation()) {
      // Whole masks would outweigh the rest of the result, so each is given by its error.
      score.predictions.emplace_back(
          std::vector{static_cast<float>(synthesis.judgements[i].error)});
    } else {
      score.predictions.emplace_back(synthesis.inputs[i].prediction);
    }
    if (synthesis.judgements[i].fails) ++score.failures;
  }
  if (focus.predicted) score.hits = count_hits(synthesis.judgements, *focus.predicted);
  return score;
}

std::vector<SynthesisExample> examples_of(const NeuronAnalysis& analysis, const Synthesis& stored) {
  std::vector<SynthesisExample> examples;
  const std::optional<Picture>& picture = analysis.spaces[0].picture;
  const Input& images = analysis.evaluator.data().inputs()[0];
  const std::size_t count = std::min(stored.inputs.size(), most_examples);
  for (std::size_t i = 0; picture && i < count; ++i) {
    const std::size_t at = i * stored.inputs.size() / count;
    const NewInput& made = stored.inputs[at];
    const std::span<const float> target = analysis.evaluator.target(made.seed);
    examples.push_back({made.seed, std::vector(target.begin(), target.end()), made.prediction,
                        stored.judgements[at].fails,
                        thumbnail(*picture, stored_samples(images, {&made.seed, 1})),
                        thumbnail(*picture, made.samples[0])});
    const Task& task = analysis.evaluator.task();
    if (task.is_classification() || task.is_regression()) continue;
    SynthesisExample& example = examples.back();
    example.description =
        describe_failure(task, target, made.prediction, stored.judgements[at].error);
    if (task.is_segmentation()) example.target = example.prediction = {};
  }
  return examples;
}

void examine_focus(const NeuronAnalysis& analysis, RankedFocus& ranked) {
  SuspectList& list = ranked.list;
  if (list.score_map && list.failing > 1) {
    const std::vector<double> fractions = stability(analysis, list.focus, ranked.neurons);
    for (std::size_t i = 0; i < fractions.size(); ++i) list.suspects[i].stability = fractions[i];
    list.stability = stats::mean(fractions);
  }
  const std::vector<std::size_t> seeds = analysis.seeds(list.focus);
  if (seeds.empty() || !can_synthesize(analysis)) return;
  ranked.exact = synthesize(analysis, seeds, ranked.neurons);
  ranked.stored = as_stored(analysis, ranked.exact);
  list.synthesis = {seeds, score_synthesis(analysis, list.focus, ranked.exact),
                    score_synthesis(analysis, list.focus, ranked.stored),
                    examples_of(analysis, ranked.stored)};
}

}  // namespace

std::vector<RankedFocus> find_suspects(const NeuronAnalysis& analysis) {
  std::vector<RankedFocus> all = list_foci(analysis);
  for_each_index(all.size(), analysis.evaluator.workers(), [&](std::size_t index) {
    rank_focus(analysis, all[index]);
    if (all[index].list.examined) examine_focus(analysis, all[index]);
  });
  std::map<Focus, std::span<const std::size_t>> suspects;
  for (const RankedFocus& ranked : all) suspects[ranked.list.focus] = ranked.neurons;
  for (RankedFocus& ranked : all) {
    SuspectList& list = ranked.list;
    if (list.focus.predicted && !ranked.neurons.empty())
      list.overlap_with_class = overlap(ranked.neurons, suspects.at({list.focus.label}));
    // Silencing spreads its rows over the workers itself, so it stays out of the loop above.
    if (list.examined && list.failing > 0)
      list.silencing = silence(analysis, list.focus, ranked.neurons);
  }
  return all;
}

std::vector<NewInput> stored_failures(std::span<const RankedFocus> ranked) {
  std::vector<NewInput> failures;
  std::set<std::vector<std::vector<float>>> seen;
  for (const RankedFocus& focus : ranked) {
    const Synthesis& stored = focus.stored;
    for (std::size_t i = 0; i < stored.inputs.size(); ++i) {
      if (stored.judgements[i].fails && seen.insert(stored.inputs[i].samples).second)
        failures.push_back(stored.inputs[i]);
    }
  }
  return failures;
}

LocalizationResult localization_result(const NeuronAnalysis& analysis,
                                       std::span<const RankedFocus> ranked) {
  const LocalizationSettings& settings = analysis.settings;
  LocalizationResult result;
  result.settings = {.shared = analysis.used_settings(),
                     .formula = std::string(settings.formula().name),
                     .top = std::min(settings.top(), analysis.evaluator.model().neuron_count()),
                     .threshold = analysis.evaluator.threshold(),
                     .examine = settings.examine,
                     .sample = settings.sample,
                     .resamples = resamples,
                     .random_silencings = random_silencings};
  result.model = analysis.model_summary();
  result.can_synthesize = can_synthesize(analysis);
  result.asked = ranked[0].list;
  for (const RankedFocus& other : ranked.subspan(1)) result.related.push_back(other.list);
  return result;
}

}  // namespace deepassay::localization
