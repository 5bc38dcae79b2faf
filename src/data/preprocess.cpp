#include "data/preprocess.hpp"

#include <functional>

#include "core/platform.hpp"

namespace deepassay {
namespace {

template <class Operation>
void apply(Operation operation, std::span<const float> operands, std::span<float> sample) {
  if (operands.size() == 1) {
    const float operand = operands[0];
    for (float& value : sample) value = operation(value, operand);
  } else {
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = operation(sample[i], operands[i]);
  }
}

}  // namespace

DEEPASSAY_VECTORIZED
void preprocess(std::span<const PreprocessStep> steps, std::span<float> sample) {
  using enum PreprocessStep::Kind;
  for (const PreprocessStep& step : steps) {
    if (step.kind == divide) apply(std::divides<>(), step.operands, sample);
    if (step.kind == multiply) apply(std::multiplies<>(), step.operands, sample);
    if (step.kind == subtract) apply(std::minus<>(), step.operands, sample);
  }
}

}  // namespace deepassay
