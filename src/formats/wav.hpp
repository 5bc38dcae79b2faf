#pragma once

#include <string_view>
#include <vector>

namespace deepassay {

struct Clip {
  int sample_rate = 0;
  /// From -1 to 1; the mean of the channels.
  std::vector<float> samples;
};

bool is_wav(std::string_view file);

/// Uncompressed WAV, of integers or floats. Throws InputError.
Clip parse_wav(std::string_view file);

}  // namespace deepassay
