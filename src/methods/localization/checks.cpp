#include "methods/localization/checks.hpp"

#include <algorithm>

#include "data/view.hpp"

namespace deepassay::localization {
namespace {

using Rows = std::vector<std::size_t>;

Tally resample(const Study& study, const Focus& focus, bool failing, Random& random) {
  std::vector<const Tally*> groups;
  for (const Spectra::Cell* cell : study.spectra.cells_of(focus, failing)) {
    for (const Tally& group : cell->groups) groups.push_back(&group);
  }
  std::vector<std::uint32_t> times(groups.size());
  for (std::size_t draw = 0; draw < groups.size(); ++draw) ++times[random.below(groups.size())];
  Tally sum{.active = std::vector<std::uint32_t>(study.examiner.probe().neuron_count())};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (times[i] > 0) sum.add(*groups[i], times[i]);
  }
  return sum;
}

Rows sample_rows(const Study& study, const Focus& focus, bool failing) {
  Rows rows = study.spectra.rows_of(focus, failing);
  if (rows.size() <= study.settings.sample) return rows;
  return Random(study.stream(focus, failing ? "failing" : "passing"))
      .sample(std::move(rows), study.settings.sample);
}

Rows from_same_layers(const Study& study, std::span<const std::size_t> suspects, Stream stream) {
  Rows drawn;
  for (const engine::ProbedLayer& layer : study.layers()) {
    const auto count = static_cast<std::size_t>(std::ranges::count(
        suspects, &layer, [&](std::size_t neuron) { return &study.layer_of(neuron); }));
    const Rows all = index_range(layer.first_neuron, layer.first_neuron + layer.neurons);
    std::ranges::copy(Random(stream.child(layer.name)).sample(all, count),
                      std::back_inserter(drawn));
  }
  return drawn;
}

}  // namespace

std::vector<double> stability(const Study& study, const Focus& focus, const Ranking& ranking) {
  std::vector<double> kept(study.examiner.probe().neuron_count());
  for (std::size_t draw = 0; draw < resamples; ++draw) {
    Random random(study.stream(focus, "resampling").child(draw));
    Spectrum spectrum;
    spectrum.failing = resample(study, focus, true, random);
    spectrum.passing = resample(study, focus, false, random);
    const Ranking again = rank_neurons(spectrum, study.settings.formula(), study.settings.star,
                                       ranking.suspects.size());
    for (const std::size_t neuron : again.suspects) ++kept[neuron];
  }
  std::vector<double> shares;
  shares.reserve(ranking.suspects.size());
  for (const std::size_t neuron : ranking.suspects) shares.push_back(kept[neuron] / resamples);
  return shares;
}

Silencing silence(const Study& study, const Focus& focus, std::span<const std::size_t> suspects) {
  Rows rows = sample_rows(study, focus, true);
  Silencing result{.failing = rows.size()};
  std::ranges::copy(sample_rows(study, {}, false), std::back_inserter(rows));
  result.passing = rows.size() - result.failing;
  const auto add_effect = [&](std::span<const std::size_t> neurons, Silencing::Effect& effect) {
    const std::vector<Judgement> judgements = study.examiner.judge_rows(rows, neurons);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i < result.failing && !judgements[i].fails) ++effect.fixed;
      if (i >= result.failing && judgements[i].fails) ++effect.broken;
    }
  };
  add_effect(suspects, result.suspects);
  for (std::size_t draw = 0; draw < random_silencings; ++draw) {
    add_effect(from_same_layers(study, suspects, study.stream(focus, "silencing").child(draw)),
               result.random);
  }
  result.random.fixed /= random_silencings;
  result.random.broken /= random_silencings;
  return result;
}

}  // namespace deepassay::localization
