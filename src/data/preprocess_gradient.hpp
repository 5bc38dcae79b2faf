#pragma once

#include "data/preprocess.hpp"

namespace deepassay {

/// Carries a gradient with respect to the preprocessed sample back to the stored `sample`.
std::vector<float> gradient_before_preprocessing(std::span<const PreprocessStep> steps,
                                                 std::span<const float> sample,
                                                 std::span<const float> gradient);

}  // namespace deepassay
