#pragma once

#include <string>
#include <string_view>

#include "core/json.hpp"
#include "data/sources/media_form.hpp"
#include "formats/wav.hpp"

namespace deepassay {

/// The type and shape that all rows of a set of images or clips have.
struct RowForm {
  DType dtype = DType::u8;
  /// This is [rows, columns, channels] for an image, and [length] for a clip.
  Shape shape;
  int sample_rate = 0;
  ResizeMethod method = ResizeMethod::bilinear;

  /// Completes the `given` form from a set's first file. Throws InputError if that is unreadable.
  static RowForm of_file(std::string_view content, const MediaForm& given);

  bool is_clip() const { return shape.size() == 1; }
  double bytes() const;
  /// Sets what the form left open, so that other sets follow this one.
  void complete(MediaForm& form) const;

  std::string row_of(const Array& image) const;
  /// Throws InputError if the clip has another sample rate, or samples that are not finite.
  std::string row_of(Clip clip) const;
  /// Throws InputError if the file is unreadable.
  std::string decode(std::string_view content) const;

  bool operator==(const RowForm&) const = default;
};

void to_json(Json& json, const RowForm& form);
void from_json(const Json& json, RowForm& form);

}  // namespace deepassay
