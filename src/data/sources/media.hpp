#pragma once

#include "data/sources/decoded_cache.hpp"
#include "data/sources/media_files.hpp"
#include "data/sources/media_form.hpp"
#include "data/sources/raw_set.hpp"

namespace deepassay {

/// What the sets of one project share while their images or clips are read.
struct MediaReading {
  DecodedCache cache;
  /// Tells the user of a long wait.
  std::function<void(const std::string&)> announce = [](const std::string&) {};
  /// This has a line for each file that could not be read, in any set so far.
  Names unreadable;

  /// Throws InputError, which names all those files.
  [[noreturn]] void refuse_unreadable() const;
};

/// Reads images as [count, rows, columns, channels], or clips as floats of [count, length]. A large
/// set is not held in memory, but read from the cache or decoded again when a row is needed.
/// Completes `form`, so that other sets can follow it. Throws InputError for a bad file.
SourcedArray read_media(const MediaFiles& files, MediaForm& form, const std::string& source,
                        MediaReading& reading);

}  // namespace deepassay
