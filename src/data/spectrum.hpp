#pragma once

#include <span>

namespace deepassay {

/// Writes the magnitudes of the first terms of the signal's discrete Fourier transform, unscaled.
/// `magnitudes` may have up to signal.size() / 2 + 1 elements.
void fft_magnitudes(std::span<const float> signal, std::span<float> magnitudes);

/// Computes the gradient with respect to the signal, from that with respect to its magnitudes.
void fft_magnitudes_gradient(std::span<const float> signal, std::span<const float> gradient,
                             std::span<float> before);

}  // namespace deepassay
