#pragma once

#include <span>

namespace deepassay {

/// Writes the magnitudes of the first terms of the signal's discrete Fourier transform, unscaled.
/// There may be up to half as many as the signal is long, and one more.
void fft_magnitudes(std::span<const float> signal, std::span<float> magnitudes);

/// Computes the gradient with respect to the signal, from that with respect to its magnitudes.
void fft_magnitudes_gradient(std::span<const float> signal, std::span<const float> gradient,
                             std::span<float> before);

}  // namespace deepassay
