#pragma once

#include <optional>
#include <vector>

#include "core/resample.hpp"
#include "data/sources/raw_set.hpp"

// Many files of images or of sound as one array. All throw InputError.
namespace deepassay {

/// What is left out is taken from the files.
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

  /// With the keys size, resize, color, length and ignore of a set.
  MediaForm with(const Setting& set) const;
};

/// "bilinear", "antialias" or "nearest".
ResizeMethod read_resize_method(const Setting& name);

/// Images as bytes of [count, rows, columns, channels], or clips as floats of [count, length].
/// Completes `form`, so that other sets can follow it.
SourcedArray read_media(const std::vector<Path>& files, MediaForm& form, const std::string& source);

}  // namespace deepassay
