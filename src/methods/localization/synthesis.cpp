#include "methods/localization/synthesis.hpp"

#include <algorithm>
#include <cmath>

#include "data/preprocess_gradient.hpp"

namespace deepassay::localization {
namespace {

/// Element `i` of a seed may move between these.
std::pair<float, float> bounds(const SampleSpace& space, std::size_t i, float seed,
                               float distance) {
  const float reach = space.fixed[i] ? 0 : distance * (space.high[i] - space.low[i]);
  return {std::max(space.low[i], seed - reach), std::min(space.high[i], seed + reach)};
}

std::vector<float> seed_sample(const Study& study, std::size_t input, std::size_t row) {
  return stored_samples(study.examiner.data().inputs()[input], {&row, 1});
}

/// The step is taken where each value's range is 0 to 1, as the pixels are in DeepFault.
std::vector<float> step_along(const Study& study, std::size_t input, std::size_t row,
                              std::span<const float> gradient) {
  const SampleSpace& space = study.spaces[input];
  std::vector<float> sample = seed_sample(study, input, row);
  const std::vector<float> slopes =
      gradient_before_preprocessing(study.examiner.data().inputs()[input].steps, sample, gradient);
  const auto distance = static_cast<float>(study.distance());
  const double step = study.step();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const auto [least, most] = bounds(space, i, sample[i], distance);
    const double range = space.high[i] - space.low[i];
    const double moved = sample[i] + (step * slopes[i] * range * range);
    if (!std::isnan(moved)) sample[i] = static_cast<float>(std::clamp<double>(moved, least, most));
  }
  return sample;
}

double summed_change(const Study& study, const NewInput& made) {
  double sum = 0;
  for (std::size_t input = 0; input < made.samples.size(); ++input) {
    const SampleSpace& space = study.spaces[input];
    const std::vector<float> seed = seed_sample(study, input, made.seed);
    for (std::size_t i = 0; i < seed.size(); ++i) {
      if (space.high[i] > space.low[i])
        sum += std::abs(made.samples[input][i] - seed[i]) / (space.high[i] - space.low[i]);
    }
  }
  return sum;
}

Synthesis judged(const Study& study, std::vector<NewInput> inputs) {
  const Examiner& examiner = study.examiner;
  std::vector<std::size_t> seeds(inputs.size());
  std::ranges::transform(inputs, seeds.begin(), &NewInput::seed);
  engine::Batch batch;
  for (const Input& input : examiner.data().inputs()) {
    std::vector<float> samples;
    for (const NewInput& made : inputs)
      samples.insert(samples.end(), made.samples[batch.size()].begin(),
                     made.samples[batch.size()].end());
    batch.push_back(preprocess_samples(input, samples));
  }
  const engine::ProbeOutputs answers = examiner.probe().answer(batch);
  Synthesis synthesis{.judgements = examiner.judge(answers, seeds)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].prediction = examiner.prediction(answers, i);
    synthesis.mean_l1 += summed_change(study, inputs[i]) / static_cast<double>(inputs.size());
  }
  synthesis.inputs = std::move(inputs);
  return synthesis;
}

}  // namespace

std::size_t Synthesis::hits(std::size_t predicted) const {
  return std::ranges::count(judgements, predicted, &Judgement::predicted);
}

bool can_synthesize(const Study& study) {
  return !std::ranges::all_of(study.examiner.data().inputs(), &Input::holds_only_ids);
}

Synthesis synthesize(const Study& study, std::span<const std::size_t> seeds,
                     std::span<const std::size_t> suspects) {
  std::vector<NewInput> inputs;
  for (const std::span<const std::size_t> part : study.examiner.parts(seeds)) {
    const std::vector<std::vector<float>> gradients =
        study.examiner.probe().input_gradients(study.examiner.batch(part), suspects);
    for (std::size_t i = 0; i < part.size(); ++i) {
      NewInput& made = inputs.emplace_back(NewInput{.seed = part[i]});
      for (std::size_t input = 0; input < gradients.size(); ++input) {
        const std::size_t size = gradients[input].size() / part.size();
        made.samples.push_back(
            step_along(study, input, part[i], std::span(gradients[input]).subspan(i * size, size)));
      }
    }
  }
  return judged(study, std::move(inputs));
}

Synthesis as_stored(const Study& study, const Synthesis& exact) {
  std::vector<NewInput> inputs = exact.inputs;
  const auto distance = static_cast<float>(study.distance());
  for (NewInput& made : inputs) {
    for (std::size_t input = 0; input < made.samples.size(); ++input) {
      const SampleSpace& space = study.spaces[input];
      const std::vector<float> seed = seed_sample(study, input, made.seed);
      for (std::size_t i = 0; i < seed.size(); ++i) {
        const auto [least, most] = bounds(space, i, seed[i], distance);
        made.samples[input][i] = space.storable(i, made.samples[input][i], least, most);
      }
    }
  }
  return judged(study, std::move(inputs));
}

}  // namespace deepassay::localization
