#pragma once

#include <optional>
#include <vector>

#include "core/resample.hpp"
#include "data/sources/raw_set.hpp"

// These functions read image or sound files into one array, and throw InputError on a bad file.
namespace deepassay {

/// A setting that is not given is inferred from the files.
struct MediaForm {
  /// Rows and columns that images are resized to.
  std::optional<Shape> size;
  std::optional<std::int64_t> channels;
  /// Clips are cut to this many samples, or padded with silence; by default, to the longest.
  std::optional<std::int64_t> length;
  std::optional<int> sample_rate;
  /// `size` came from the files, so another size is an error.
  bool size_is_found = false;
  ResizeMethod method = ResizeMethod::bilinear;
  /// The endings, with their dots, of files that are left out although they are images or clips.
  Names ignored;

  /// Returns a copy with a set's keys size, resize, color, length and ignore applied.
  MediaForm with(const Setting& set) const;
};

/// Accepts "bilinear", "antialias" or "nearest".
ResizeMethod read_resize_method(const Setting& name);

/// Reads images as bytes of [count, rows, columns, channels], or clips as floats of [count,
/// length]. Completes `form`, so that other sets can follow it.
SourcedArray read_media(const std::vector<Path>& files, MediaForm& form, const std::string& source);

}  // namespace deepassay
