#include "methods/localization/synthesis.hpp"

#include <algorithm>
#include <cmath>

#include "data/preprocess_gradient.hpp"

namespace deepassay::localization {
namespace {

/// Returns the least and the greatest value that element `i` of a seed may move to.
std::pair<float, float> bounds(const SampleSpace& space, std::size_t i, float seed,
                               float distance) {
  const float reach = space.fixed[i] ? 0 : distance * (space.high[i] - space.low[i]);
  return {std::max(space.low[i], seed - reach), std::min(space.high[i], seed + reach)};
}

std::vector<float> seed_sample(const NeuronAnalysis& analysis, std::size_t input, std::size_t row) {
  return stored_samples(analysis.evaluator.data().inputs()[input], {&row, 1});
}

/// The step is taken where each value's range is 0 to 1, as the pixels are in DeepFault.
std::vector<float> step_along(const NeuronAnalysis& analysis, std::size_t input, std::size_t row,
                              std::span<const float> gradient) {
  const SampleSpace& space = analysis.spaces[input];
  std::vector<float> sample = seed_sample(analysis, input, row);
  const std::vector<float> slopes = gradient_before_preprocessing(
      analysis.evaluator.data().inputs()[input].steps, sample, gradient);
  const auto distance = static_cast<float>(analysis.distance());
  const double step = analysis.step();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const auto [least, most] = bounds(space, i, sample[i], distance);
    const double range = space.high[i] - space.low[i];
    const double moved = sample[i] + (step * slopes[i] * range * range);
    if (!std::isnan(moved)) sample[i] = static_cast<float>(std::clamp<double>(moved, least, most));
  }
  return sample;
}

double summed_change(const NeuronAnalysis& analysis, const NewInput& made) {
  double sum = 0;
  for (std::size_t input = 0; input < made.samples.size(); ++input) {
    const SampleSpace& space = analysis.spaces[input];
    const std::vector<float> seed = seed_sample(analysis, input, made.seed);
    for (std::size_t i = 0; i < seed.size(); ++i) {
      if (space.high[i] > space.low[i])
        sum += std::abs(made.samples[input][i] - seed[i]) / (space.high[i] - space.low[i]);
    }
  }
  return sum;
}

Synthesis judged(const NeuronAnalysis& analysis, std::vector<NewInput> inputs) {
  const Evaluator& evaluator = analysis.evaluator;
  std::vector<std::size_t> seeds(inputs.size());
  std::ranges::transform(inputs, seeds.begin(), &NewInput::seed);
  engine::Batch batch;
  for (const Input& input : evaluator.data().inputs()) {
    std::vector<float> samples;
    for (const NewInput& made : inputs)
      samples.insert(samples.end(), made.samples[batch.size()].begin(),
                     made.samples[batch.size()].end());
    batch.push_back(preprocess_samples(input, samples));
  }
  const engine::ProbeOutputs answers = evaluator.model().answer(batch);
  Synthesis synthesis{.judgements = evaluator.judge(answers, seeds)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].prediction = evaluator.prediction(answers, i);
    synthesis.mean_l1 += summed_change(analysis, inputs[i]) / static_cast<double>(inputs.size());
  }
  synthesis.inputs = std::move(inputs);
  return synthesis;
}

}  // namespace

bool can_synthesize(const NeuronAnalysis& analysis) {
  return !std::ranges::all_of(analysis.evaluator.data().inputs(), &Input::holds_only_ids);
}

Synthesis synthesize(const NeuronAnalysis& analysis, std::span<const std::size_t> seeds,
                     std::span<const std::size_t> suspects) {
  std::vector<NewInput> inputs;
  for (const std::span<const std::size_t> part : analysis.evaluator.parts(seeds)) {
    const std::vector<std::vector<float>> gradients =
        analysis.evaluator.model().input_gradients(analysis.evaluator.batch(part), suspects);
    for (std::size_t i = 0; i < part.size(); ++i) {
      NewInput& made = inputs.emplace_back(NewInput{.seed = part[i]});
      for (std::size_t input = 0; input < gradients.size(); ++input) {
        const std::size_t size = gradients[input].size() / part.size();
        made.samples.push_back(step_along(analysis, input, part[i],
                                          std::span(gradients[input]).subspan(i * size, size)));
      }
    }
  }
  return judged(analysis, std::move(inputs));
}

Synthesis as_stored(const NeuronAnalysis& analysis, const Synthesis& exact) {
  std::vector<NewInput> inputs = exact.inputs;
  const auto distance = static_cast<float>(analysis.distance());
  for (NewInput& made : inputs) {
    for (std::size_t input = 0; input < made.samples.size(); ++input) {
      const SampleSpace& space = analysis.spaces[input];
      const std::vector<float> seed = seed_sample(analysis, input, made.seed);
      for (std::size_t i = 0; i < seed.size(); ++i) {
        const auto [least, most] = bounds(space, i, seed[i], distance);
        made.samples[input][i] = space.storable(i, made.samples[input][i], least, most);
      }
    }
  }
  return judged(analysis, std::move(inputs));
}

}  // namespace deepassay::localization
