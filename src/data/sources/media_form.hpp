#pragma once

#include <optional>

#include "core/array.hpp"
#include "core/resample.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// How images or clips become rows. A setting that is not given is inferred from the files.
struct MediaForm {
  /// Rows and columns that images are resized to.
  std::optional<Shape> size;
  std::optional<std::int64_t> channels;
  /// The bits of each value of an image, 8 or 16.
  std::optional<std::int64_t> depth;
  /// Clips are cut to this many samples, or padded with silence; by default, to the longest.
  std::optional<std::int64_t> length;
  std::optional<int> sample_rate;
  /// `size` came from the files, so another size is an error.
  bool size_is_found = false;
  ResizeMethod method = ResizeMethod::bilinear;
  /// The names and endings, in small letters, of files that are left out.
  Names ignored;

  /// Returns a copy with a set's keys size, resize, color, depth, length and ignore applied.
  MediaForm with(const Setting& set) const;
};

/// Accepts "bilinear", "antialias" or "nearest".
ResizeMethod read_resize_method(const Setting& name);

}  // namespace deepassay
