#include "methods/localization/checks.hpp"

#include <algorithm>

#include "data/view.hpp"

namespace deepassay::localization {
namespace {

ActivationCounts resample(const NeuronAnalysis& analysis, const Focus& focus, bool failing,
                          Random& random) {
  std::vector<const ActivationCounts*> groups;
  for (const Spectra::Cell* cell : analysis.spectra.cells_of(focus, failing)) {
    for (const ActivationCounts& group : cell->groups) groups.push_back(&group);
  }
  std::vector<std::uint32_t> times(groups.size());
  for (std::size_t draw = 0; draw < groups.size(); ++draw) ++times[random.below(groups.size())];
  ActivationCounts sum{.active =
                           std::vector<std::uint32_t>(analysis.evaluator.model().neuron_count())};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (times[i] > 0) sum.add(*groups[i], times[i]);
  }
  return sum;
}

std::vector<std::size_t> sample_rows(const NeuronAnalysis& analysis, const Focus& focus,
                                     bool failing) {
  std::vector<std::size_t> rows = analysis.spectra.rows_of(focus, failing);
  if (rows.size() <= analysis.settings.sample) return rows;
  return Random(analysis.stream(focus, failing ? "failing" : "passing"))
      .sample(std::move(rows), analysis.settings.sample);
}

std::vector<std::size_t> from_same_layers(const NeuronAnalysis& analysis,
                                          std::span<const std::size_t> suspects, Stream stream) {
  std::vector<std::size_t> drawn;
  for (const engine::ProbedLayer& layer : analysis.layers()) {
    const auto count = static_cast<std::size_t>(std::ranges::count(
        suspects, &layer, [&](std::size_t neuron) { return &analysis.layer_of(neuron); }));
    const std::vector<std::size_t> all =
        index_range(layer.first_neuron, layer.first_neuron + layer.neurons);
    std::ranges::copy(Random(stream.child(layer.name)).sample(all, count),
                      std::back_inserter(drawn));
  }
  return drawn;
}

}  // namespace

std::vector<double> stability(const NeuronAnalysis& analysis, const Focus& focus,
                              std::span<const std::size_t> suspects) {
  std::vector<double> kept(analysis.evaluator.model().neuron_count());
  for (std::size_t draw = 0; draw < resamples; ++draw) {
    Random random(analysis.stream(focus, "resampling").child(draw));
    Spectrum spectrum;
    spectrum.failing = resample(analysis, focus, true, random);
    spectrum.passing = resample(analysis, focus, false, random);
    const NeuronRanking again = rank_neurons(spectrum, analysis.settings.formula(),
                                             analysis.settings.star, suspects.size());
    for (const std::size_t neuron : again.suspects) ++kept[neuron];
  }
  std::vector<double> fractions(suspects.size());
  std::ranges::transform(suspects, fractions.begin(),
                         [&](std::size_t neuron) { return kept[neuron] / resamples; });
  return fractions;
}

Silencing silence(const NeuronAnalysis& analysis, const Focus& focus,
                  std::span<const std::size_t> suspects) {
  std::vector<std::size_t> rows = sample_rows(analysis, focus, true);
  Silencing result{.failing = rows.size()};
  std::ranges::copy(sample_rows(analysis, {}, false), std::back_inserter(rows));
  result.passing = rows.size() - result.failing;
  const auto fixed_and_broken = [&](std::span<const std::size_t> neurons) {
    const std::vector<Judgement> judgements = analysis.evaluator.judge_rows(rows, neurons);
    std::pair<std::size_t, std::size_t> counts;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i < result.failing && !judgements[i].fails) ++counts.first;
      if (i >= result.failing && judgements[i].fails) ++counts.second;
    }
    return counts;
  };
  std::tie(result.fixed, result.broken) = fixed_and_broken(suspects);
  for (std::size_t draw = 0; draw < random_silencings; ++draw) {
    const auto [fixed, broken] = fixed_and_broken(
        from_same_layers(analysis, suspects, analysis.stream(focus, "silencing").child(draw)));
    result.random_fixed += static_cast<double>(fixed);
    result.random_broken += static_cast<double>(broken);
  }
  result.random_fixed /= random_silencings;
  result.random_broken /= random_silencings;
  return result;
}

}  // namespace deepassay::localization
