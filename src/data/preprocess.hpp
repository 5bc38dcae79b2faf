#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace deepassay {

/// One arithmetic step on a sample, with one operand for all its elements or one for each.
struct PreprocessStep {
  enum class Kind : std::uint8_t { divide, multiply, subtract };
  Kind kind = Kind::divide;
  std::vector<float> operands;
};

void preprocess(std::span<const PreprocessStep> steps, std::span<float> sample);

}  // namespace deepassay
