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

}  // namespace deepassay
