#include "data/spectrum.hpp"

#include <cmath>
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace deepassay {

void fft_magnitudes(std::span<const float> signal, std::span<float> magnitudes) {
  thread_local Eigen::FFT<float> fft({}, Eigen::FFT<float>::HalfSpectrum);
  std::vector<std::complex<float>> spectrum(signal.size());
  fft.fwd(spectrum.data(), signal.data(), std::ssize(signal));
  for (std::size_t i = 0; i < magnitudes.size(); ++i) {
    magnitudes[i] = std::sqrt(std::norm(spectrum[i]));
  }
}

void fft_magnitudes_gradient(std::span<const float> signal, std::span<const float> gradient,
                             std::span<float> before) {
  thread_local Eigen::FFT<float> fft({}, Eigen::FFT<float>::Unscaled);
  std::vector<std::complex<float>> spectrum(signal.size());
  fft.fwd(spectrum.data(), signal.data(), std::ssize(signal));
  for (std::size_t i = 0; i < spectrum.size(); ++i) {
    const float size = std::abs(spectrum[i]);
    spectrum[i] *= i < gradient.size() && size > 0 ? gradient[i] / size : 0;
  }
  std::vector<std::complex<float>> waves(signal.size());
  fft.inv(waves.data(), spectrum.data(), std::ssize(signal));
  for (std::size_t i = 0; i < before.size(); ++i) before[i] = waves[i].real();
}

}  // namespace deepassay
