#include "data/sources/media_row.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/preprocess.hpp"
#include "formats/image.hpp"

namespace deepassay {
namespace {

template <class T>
std::string bytes_of_values(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::string rounded_pixels(const std::vector<float>& values) {
  constexpr auto white = static_cast<float>(std::numeric_limits<T>::max());
  std::vector<T> pixels(values.size());
  std::ranges::transform(values, pixels.begin(), [&](float value) {
    return static_cast<T>(std::clamp(std::round(value), 0.0F, white));
  });
  return bytes_of_values(pixels);
}

}  // namespace

RowForm RowForm::of_file(std::string_view content, const MediaForm& given) {
  if (is_wav(content)) {
    const Clip clip = parse_wav(content);
    return {DType::f32,
            {given.length.value_or(std::max<std::int64_t>(1, std::ssize(clip.samples)))},
            given.sample_rate.value_or(clip.sample_rate)};
  }
  const Array image = parse_image(content);
  const Shape size = given.size.value_or(image.shape());
  const bool is_deep = given.depth ? *given.depth == 16 : image.dtype() == DType::u16;
  return {.dtype = is_deep ? DType::u16 : DType::u8,
          .shape = {size[0], size[1], given.channels.value_or(image.shape()[2])},
          .method = given.method};
}

double RowForm::bytes() const {
  auto bytes = static_cast<double>(size_of(dtype));
  for (const std::int64_t length : shape) bytes *= static_cast<double>(length);
  return bytes;
}

void RowForm::complete(MediaForm& form) const {
  if (is_clip()) {
    form.length = shape[0];
    form.sample_rate = sample_rate;
    return;
  }
  form.size_is_found = form.size_is_found || !form.size;
  form.size = Shape{shape[0], shape[1]};
  form.channels = shape[2];
  form.depth = dtype == DType::u16 ? 16 : 8;
}

std::string RowForm::row_of(const Array& image) const {
  if (image.shape() == shape && image.dtype() == dtype) return std::string(image.bytes());
  std::vector<float> values = image.to_floats();
  if (image.dtype() != dtype) {
    // As in TensorFlow, 16 bits become their high byte, and a byte is repeated to fill 16 bits.
    for (float& value : values) value = dtype == DType::u8 ? std::floor(value / 256) : value * 257;
  }
  std::vector<PreprocessStep> steps;
  Shape own = image.shape();
  if (own[2] != shape[2]) {
    steps.push_back(PreprocessStep::recoloring(own, shape[2] == 1 ? "gray" : "rgb"));
    own[2] = shape[2];
  }
  if (own != shape) steps.push_back(PreprocessStep::resizing(own, shape, method));
  preprocess(steps, values);
  return dtype == DType::u8 ? rounded_pixels<std::uint8_t>(values)
                            : rounded_pixels<std::uint16_t>(values);
}

std::string RowForm::row_of(Clip clip) const {
  if (clip.sample_rate != sample_rate) {
    throw InputError("it has {} samples a second, but the first training clip has {}; resample it",
                     clip.sample_rate, sample_rate);
  }
  clip.samples.resize(shape[0]);
  if (!std::ranges::all_of(clip.samples, [](float sample) { return std::isfinite(sample); }))
    throw InputError("it holds NaN or an infinite number");
  return bytes_of_values(clip.samples);
}

std::string RowForm::decode(std::string_view content) const {
  return is_clip() ? row_of(parse_wav(content)) : row_of(parse_image(content));
}

void to_json(Json& json, const RowForm& form) {
  json = {{"dtype", dtype_code(form.dtype)},
          {"shape", form.shape},
          {"sample_rate", form.sample_rate},
          {"method", static_cast<int>(form.method)}};
}

void from_json(const Json& json, RowForm& form) {
  form = {dtype_from_code(json.at("dtype").get<std::string>()).value_or(DType::u8),
          json.at("shape").get<Shape>(), json.at("sample_rate").get<int>(),
          static_cast<ResizeMethod>(json.at("method").get<int>())};
}

}  // namespace deepassay
