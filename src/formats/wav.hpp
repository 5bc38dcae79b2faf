#pragma once

#include <string_view>
#include <vector>

namespace deepassay {

struct Clip {
  int sample_rate = 0;
  /// The samples range from -1 to 1, and are the mean of the channels.
  std::vector<float> samples;
};

bool is_wav(std::string_view file);

/// Parses an uncompressed WAV file of integers or floats. Throws InputError for any other file.
Clip parse_wav(std::string_view file);

}  // namespace deepassay
