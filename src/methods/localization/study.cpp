#include "methods/localization/study.hpp"

#include <algorithm>

#include "methods/common/new_inputs.hpp"

namespace deepassay::localization {

Study::Study(const Subject& subject, const Weights& weights, Settings wanted,
             const engine::Device& device, int workers)
    : settings(std::move(wanted)),
      examiner(subject, weights,
               {settings.set, settings.threshold, counted_layers(subject.graph), device, workers}),
      spectra(examiner, settings),
      spaces(sample_spaces(subject, settings.set)) {}

bool Study::has_colour_images() const {
  const std::optional<Picture>& picture = spaces[0].picture;
  return picture && picture->channels == 3;
}

const engine::ProbedLayer& Study::layer_of(std::size_t neuron) const {
  return *std::prev(
      std::ranges::upper_bound(layers(), neuron, {}, &engine::ProbedLayer::first_neuron));
}

Stream Study::stream(const Focus& focus, std::string_view purpose) const {
  return Stream(examiner.subject().seed)
      .child("localization")
      .child(purpose)
      .child(focus.label.value_or(most_classes))
      .child(focus.predicted.value_or(most_classes));
}

std::string_view Study::status(const Spectrum& spectrum, const Formula& formula) const {
  if (spectrum.failing.inputs == 0 &&
      (!settings.conventions.suspects_without_failures || spectrum.passing.inputs == 0))
    return "no_failing_inputs";
  return spectrum.passing.inputs == 0 && formula.needs_passing ? "no_passing_inputs" : "ranked";
}

Ranking Study::rank(const Focus& focus, const Spectrum& spectrum, const Formula& formula,
                    std::size_t top) const {
  if (status(spectrum, formula) != "ranked") return {};
  if (formula.score == nullptr)
    return draw_neurons(layers(), top, stream(focus, "random").child(top));
  return rank_neurons(spectrum, formula, settings.star, top);
}

std::vector<std::size_t> Study::seeds(const Focus& focus) const {
  if (focus.label && focus.predicted) return spectra.nearest_rows(*focus.label, *focus.predicted);
  std::vector<std::size_t> rows;
  if (focus.label && settings.comparison) {
    for (std::size_t other = 0; other < examiner.task().classes; ++other) {
      if (other != *focus.label)
        std::ranges::copy(spectra.nearest_rows(*focus.label, other), std::back_inserter(rows));
    }
    return rows;
  }
  rows = spectra.rows_of(focus, false);
  const std::size_t count = std::min(rows.size(), settings.seed_inputs);
  return Random(stream(focus, "seeds")).sample(std::move(rows), count);
}

Score score_of(const Spectra& spectra, const Focus& focus) {
  Score sums;
  double inputs = 0;
  for (const bool failing : {false, true}) {
    for (const Spectra::Cell* cell : spectra.cells_of(focus, failing)) {
      const auto rows = static_cast<double>(cell->rows.size());
      inputs += rows;
      sums.loss += cell->loss;
      if (!failing) sums.accuracy += rows;
    }
  }
  return {sums.loss / inputs, sums.accuracy / inputs};
}

Score score_of(std::span<const Judgement> judgements) {
  Score sums;
  for (const Judgement& judgement : judgements) {
    sums.loss += judgement.loss;
    if (!judgement.fails) ++sums.accuracy;
  }
  const auto inputs = static_cast<double>(judgements.size());
  return {sums.loss / inputs, sums.accuracy / inputs};
}

}  // namespace deepassay::localization
