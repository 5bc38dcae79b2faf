#include "project/sections/geometry_steps.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/npy.hpp"
#include "project/keys.hpp"

namespace deepassay {
namespace {

/// An image with sides of this length takes about 4 GB as floats in four channels.
constexpr std::int64_t longest_image_side = 16'384;

geometry::Padding read_crop_padding(const Setting& step) {
  geometry::Padding padding;
  if (const Setting* given = step.find("padding")) {
    const std::span<const Setting> widths = given->items();
    if (widths.empty() || 4 % widths.size() != 0)
      given->fail(
          "expected one width, [LEFT_AND_RIGHT, TOP_AND_BOTTOM] or [LEFT, TOP, RIGHT, BOTTOM]");
    for (std::size_t side = 0; side < 4; ++side)
      padding.widths.at(side) = widths[side % widths.size()].integer(0, longest_image_side);
  }
  if (const Setting* mode = step.find("padding_mode")) {
    const Names modes{"constant", "edge", "reflect", "symmetric"};
    padding.mode = static_cast<geometry::PaddingMode>(std::ranges::find(modes, mode->word(modes)) -
                                                      modes.begin());
  }
  return padding;
}

ResizeMethod read_crop_method(const Setting& step) {
  const Setting* given = step.find("method");
  const std::string method =
      given != nullptr ? given->word({"antialias", "bilinear", "nearest"}) : "antialias";
  if (method == "nearest") return ResizeMethod::nearest;
  return method == "bilinear" ? ResizeMethod::bilinear : ResizeMethod::antialias;
}

std::array<double, 2> read_crop_range(const Setting* given, std::array<double, 2> fallback) {
  if (given == nullptr) return fallback;
  const std::span<const Setting> ends = given->items();
  if (ends.size() != 2 || ends[0].positive() > ends[1].positive())
    given->fail("expected a range, as in [0.5, 1]");
  return {ends[0].number(), ends[1].number()};
}

Array read_npy_at(const Setting& file, const Path& folder) {
  const Path path = folder / file.text();
  return file.placing_errors([&] {
    const Bytes bytes = read_unpacked(path);
    return naming_errors(path.string(), [&] { return parse_npy(bytes); });
  });
}

}  // namespace

GeometrySteps::GeometrySteps(Shape sample, std::size_t stored_rows, bool channels_first,
                             Path folder)
    : sample_(std::move(sample)),
      stored_rows_(static_cast<std::int64_t>(stored_rows)),
      channels_first_(channels_first),
      folder_(std::move(folder)) {}

Shape GeometrySteps::image(const Setting& step) const {
  const Shape& sample = sample_;
  if (channels_first_ && sample.size() == 3 && sample[0] <= 4)
    return {sample[1], sample[2], sample[0]};
  if (!channels_first_ && sample.size() == 2) return {sample[0], sample[1], 1};
  if (!channels_first_ && sample.size() == 3 && sample[2] <= 4) return sample;
  step.fail("it needs images of {}, but the samples are {}",
            channels_first_ ? "[channels, rows, columns]" : "[rows, columns, channels]",
            to_text(sample));
}

geometry::Size GeometrySteps::sample_size(const Setting& step) const {
  const Shape shape = image(step);
  return {shape[0], shape[1]};
}

void GeometrySteps::require_sample_size(const Setting& step) const {
  for (const geometry::Size& size : sizes_) {
    const geometry::Size wanted = sample_size(step);
    if (size != wanted)
      step.fail(
          "here some images are {} by {}, and not {} by {} as the samples are; crop or resize them",
          size[0], size[1], wanted[0], wanted[1]);
  }
}

geometry::Size GeometrySteps::change_size(const Setting& step, const geometry::Padding* cropped) {
  geometry::Size size = sample_size(step);
  if (sizes_.empty()) sizes_ = {size};
  if (const Setting* given = step.find("size")) {
    if (given->items().size() != 2) given->fail("expected [ROWS, COLUMNS]");
    size = {given->items()[0].integer(1, longest_image_side),
            given->items()[1].integer(1, longest_image_side)};
  }
  for (const auto& [rows, columns] : sizes_) {
    if (cropped == nullptr) break;
    const auto [left, top, right, bottom] = cropped->widths;
    if (rows + top + bottom < size[0] || columns + left + right < size[1])
      step.fail("a crop of {} by {} does not fit into an image of {} by {}", size[0], size[1],
                rows + top + bottom, columns + left + right);
  }
  sizes_ = {size};
  return size;
}

std::vector<float> GeometrySteps::per_channel(const Setting& step, const char* key,
                                              float fallback) const {
  std::vector<float> values(image(step)[2], fallback);
  const Setting* given = step.find(key);
  if (given == nullptr) return values;
  const std::span<const Setting> items = given->items();
  if (items.size() != 1 && items.size() != values.size())
    given->fail("expected one number, or one for each of the {} channels", values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(items[i % items.size()].number());
  return values;
}

AugmentStep GeometrySteps::originals(const Setting& step) {
  check_keys(step, keys_of("augment.originals"));
  const std::vector<float> scale = per_channel(step, "scale", 1);
  const Array pixels = read_npy_at(step.at("pixels"), folder_);
  const Array table = read_npy_at(step.at("sizes"), folder_);
  if (table.shape() != Shape{stored_rows_, 2})
    step.at("sizes").fail(
        "it has the shape {}, but needs the rows and columns of each of {} samples",
        to_text(table.shape()), stored_rows_);
  const std::vector<float> lengths = table.to_floats();
  if (!std::ranges::all_of(
          lengths, [](float length) { return length >= 1 && length <= longest_image_side; }))
    step.at("sizes").fail("each size must be from 1 to {}", longest_image_side);
  sizes_.clear();
  std::size_t values = 0;
  for (std::size_t i = 0; i < lengths.size(); i += 2) {
    sizes_.push_back(
        {static_cast<std::int64_t>(lengths[i]), static_cast<std::int64_t>(lengths[i + 1])});
    values += sizes_.back()[0] * sizes_.back()[1] * scale.size();
  }
  if (pixels.size() != values)
    step.at("pixels").fail("it has {} values, but images of these sizes have {}", pixels.size(),
                           values);
  return geometry::originals(pixels, sizes_, scale, per_channel(step, "offset", 0));
}

AugmentStep GeometrySteps::random_crop(const Setting& step) {
  check_keys(step, keys_of("augment.random_crop"));
  geometry::Padding padding = read_crop_padding(step);
  padding.fill = per_channel(step, "fill", 0);
  return geometry::random_crop(change_size(step, &padding), padding);
}

AugmentStep GeometrySteps::center_crop(const Setting& step) {
  check_keys(step, keys_of("augment.center_crop"));
  const geometry::Padding none;
  return geometry::center_crop(change_size(step, &none));
}

AugmentStep GeometrySteps::flip(const Setting& step, bool is_vertical) const {
  image(step);
  check_keys(step, keys_of(is_vertical ? "augment.vertical_flip" : "augment.horizontal_flip"));
  const Setting* given = step.find("probability");
  if (given == nullptr) return geometry::flip(is_vertical, 0.5);
  if (given->non_negative() > 1) given->fail("must be at most 1, not {}", given->text());
  return geometry::flip(is_vertical, given->number());
}

AugmentStep GeometrySteps::horizontal_flip(const Setting& step) const { return flip(step, false); }

AugmentStep GeometrySteps::vertical_flip(const Setting& step) const { return flip(step, true); }

AugmentStep GeometrySteps::random_resized_crop(const Setting& step) {
  check_keys(step, keys_of("augment.random_resized_crop"));
  return geometry::random_resized_crop(change_size(step), read_crop_method(step),
                                       read_crop_range(step.find("scale"), {0.08, 1}),
                                       read_crop_range(step.find("ratio"), {3.0 / 4, 4.0 / 3}));
}

AugmentStep GeometrySteps::resize(const Setting& step) {
  check_keys(step, keys_of("augment.resize"));
  return geometry::resize(change_size(step), read_crop_method(step));
}

}  // namespace deepassay
