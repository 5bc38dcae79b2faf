#include "methods/localization/analysis.hpp"

#include <algorithm>

#include "methods/common/new_inputs.hpp"

namespace deepassay::localization {

NeuronAnalysis::NeuronAnalysis(const Subject& subject, const Weights& weights,
                               LocalizationSettings wanted, const engine::Device& device,
                               int workers)
    : NeuronAnalysis(subject, load_model(subject, weights, {counted_layers(subject.graph), device}),
                     std::move(wanted), workers) {}

NeuronAnalysis::NeuronAnalysis(const Subject& subject, std::shared_ptr<const Model> model,
                               LocalizationSettings wanted, int workers)
    : settings(std::move(wanted)),
      evaluator(subject, std::move(model), {settings.set, settings.threshold, workers}),
      spectra(evaluator, settings),
      spaces(sample_spaces(subject, settings.set)) {}

bool NeuronAnalysis::has_colour_images() const {
  const std::optional<Picture>& picture = spaces[0].picture;
  return picture && picture->channels == 3;
}

const engine::ProbedLayer& NeuronAnalysis::layer_of(std::size_t neuron) const {
  return *std::prev(
      std::ranges::upper_bound(layers(), neuron, {}, &engine::ProbedLayer::first_neuron));
}

Stream NeuronAnalysis::stream(const Focus& focus, std::string_view purpose) const {
  return Stream(evaluator.subject().seed)
      .child("localization")
      .child(purpose)
      .child(focus.label.value_or(most_classes))
      .child(focus.predicted.value_or(most_classes));
}

RankingStatus NeuronAnalysis::status(const Spectrum& spectrum, const Formula& formula) const {
  if (spectrum.failing.inputs == 0 &&
      (!settings.conventions.suspects_without_failures || spectrum.passing.inputs == 0))
    return RankingStatus::no_failing_inputs;
  return spectrum.passing.inputs == 0 && formula.needs_passing ? RankingStatus::no_passing_inputs
                                                               : RankingStatus::ranked;
}

NeuronRanking NeuronAnalysis::rank(const Focus& focus, const Spectrum& spectrum,
                                   const Formula& formula, std::size_t top) const {
  if (status(spectrum, formula) != RankingStatus::ranked) return {};
  if (formula.score == nullptr)
    return draw_neurons(layers(), top, stream(focus, "random").child(top));
  return rank_neurons(spectrum, formula, settings.star, top);
}

std::vector<std::size_t> NeuronAnalysis::seeds(const Focus& focus) const {
  if (focus.label && focus.predicted) return spectra.nearest_rows(*focus.label, *focus.predicted);
  std::vector<std::size_t> rows;
  if (focus.label && settings.comparison) {
    for (std::size_t other = 0; other < evaluator.task().classes; ++other) {
      if (other != *focus.label)
        std::ranges::copy(spectra.nearest_rows(*focus.label, other), std::back_inserter(rows));
    }
    return rows;
  }
  rows = spectra.rows_of(focus, false);
  const std::size_t count = std::min(rows.size(), settings.seed_inputs);
  return Random(stream(focus, "seeds")).sample(std::move(rows), count);
}

SynthesisSettings NeuronAnalysis::used_settings() const {
  const std::string compat(settings.conventions.name);
  return {.set = evaluator.subject().sets[settings.set].name,
          .star = settings.star,
          .step = step(),
          .distance = distance(),
          .seed_inputs = settings.seed_inputs,
          .comparison = settings.comparison,
          .compat = compat.empty() ? std::nullopt : std::optional(compat)};
}

AnalysedModel NeuronAnalysis::model_summary() const {
  // A larger matrix would outweigh the rest of the result.
  constexpr std::size_t most_classes_in_matrix = 100;
  const LossAndAccuracy score = score_of(spectra, {});
  AnalysedModel model{evaluator.subject().file_digest.empty()
                          ? AnalysedModel::Origin::first_instance
                          : AnalysedModel::Origin::file,
                      evaluator.data().rows(), score.loss, score.accuracy};
  const std::size_t classes = evaluator.task().classes;
  for (std::size_t label = 0; label < classes; ++label)
    model.classes.push_back(evaluator.task().class_name(label));
  if (classes > 0 && classes <= most_classes_in_matrix) {
    auto& matrix = model.confusion.emplace(classes, std::vector<std::size_t>(classes));
    for (const auto& [key, cell] : spectra.cells())
      matrix[key.label][key.predicted] = cell.rows.size();
  }
  for (const engine::ProbedLayer& layer : layers()) {
    model.layers.push_back({layer.name, layer.neurons});
    for (std::size_t index = 0; index < layer.neurons; ++index) {
      if (spectra.is_dead(layer.first_neuron + index)) model.layers.back().dead.push_back(index);
    }
  }
  return model;
}

LossAndAccuracy score_of(const Spectra& spectra, const Focus& focus) {
  LossAndAccuracy sums;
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

LossAndAccuracy score_of(std::span<const Judgement> judgements) {
  LossAndAccuracy sums;
  for (const Judgement& judgement : judgements) {
    sums.loss += judgement.loss;
    if (!judgement.fails) ++sums.accuracy;
  }
  const auto inputs = static_cast<double>(judgements.size());
  return {sums.loss / inputs, sums.accuracy / inputs};
}

std::size_t count_hits(std::span<const Judgement> judgements, std::size_t predicted) {
  return std::ranges::count(judgements, predicted, &Judgement::predicted);
}

}  // namespace deepassay::localization
