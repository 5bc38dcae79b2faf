#include "data/sources/media.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "data/preprocess.hpp"
#include "formats/bytes.hpp"
#include "formats/image.hpp"
#include "formats/wav.hpp"

namespace deepassay {
namespace {

/// Each core holds a whole file in memory, so one oversized file must not exhaust it.
constexpr std::size_t max_file_bytes = 1'000'000'000;

/// Calls `read` with each file's index and content, on all cores. The first file's error is the one
/// that is thrown.
template <class Read>
void for_each_file(const std::vector<Path>& files, const Read& read) {
  const auto cores = static_cast<std::size_t>(usable_cores());
  const auto read_share = [&](std::size_t core) {
    for (std::size_t i = core * files.size() / cores; i < (core + 1) * files.size() / cores; ++i) {
      throw_if_interrupted();
      const std::string content = read_file(files[i], max_file_bytes);
      naming_errors(files[i].string(), [&] { read(i, content); });
    }
  };
  std::vector<std::future<void>> shares;
  shares.reserve(cores);
  for (std::size_t core = 0; core < cores; ++core)
    shares.push_back(std::async(std::launch::async, read_share, core));
  for (std::future<void>& share : shares) share.get();
}

void require_room(const Shape& shape, std::size_t element_bytes, const std::string& source) {
  auto bytes = static_cast<double>(element_bytes);
  for (const std::int64_t length : shape) bytes *= static_cast<double>(length);
  if (bytes <= max_data_bytes) return;
  throw InputError(
      "{}: decoded, it takes {}, over the limit of {}; set a smaller 'size' or 'length', "
      "or save it as one npy file, which has no limit",
      source, format_bytes(bytes), format_bytes(max_data_bytes));
}

Array parse_image(std::string_view content) {
  if (is_png(content)) return parse_png(content);
  if (is_jpeg(content)) return parse_jpeg(content);
  throw InputError("it is not a PNG or JPEG image; convert or remove it");
}

void fit_image(const Array& image, const Shape& wanted, ResizeMethod method,
               std::span<std::uint8_t> out) {
  if (image.shape() == wanted) {
    std::ranges::copy(image.values<std::uint8_t>(), out.begin());
    return;
  }
  std::vector<PreprocessStep> steps;
  Shape shape = image.shape();
  if (shape[2] != wanted[2]) {
    steps.push_back(PreprocessStep::recoloring(shape, wanted[2] == 1 ? "gray" : "rgb"));
    shape[2] = wanted[2];
  }
  if (shape != wanted) steps.push_back(PreprocessStep::resizing(shape, wanted, method));
  std::vector<float> values = image.to_floats();
  preprocess(steps, values);
  std::ranges::transform(values, out.begin(), [](float value) {
    return static_cast<std::uint8_t>(std::clamp(std::round(value), 0.0F, 255.0F));
  });
}

/// Unless `form` says otherwise, the images are read as grey only if all the files are grey.
Array read_images(const std::vector<Path>& files, MediaForm& form, const std::string& source) {
  const Array first = naming_errors(
      files[0].string(), [&] { return parse_image(read_file(files[0], max_file_bytes)); });
  if (!form.size) {
    form.size = Shape{first.shape()[0], first.shape()[1]};
    form.size_is_found = true;
  }
  const Shape size = form.size.value_or(Shape());
  const bool may_be_grey = !form.channels && first.shape()[2] == 1;
  const Shape sample{size[0], size[1], form.channels.value_or(first.shape()[2])};
  const Shape shape{std::ssize(files), sample[0], sample[1], sample[2]};
  require_room(shape, 1, source);
  std::vector<std::uint8_t> pixels(element_count(shape));
  std::atomic<bool> met_color = false;
  for_each_file(files, [&](std::size_t index, std::string_view content) {
    const Array image = parse_image(content);
    if (form.size_is_found && !std::ranges::equal(size, std::span(image.shape()).first(2))) {
      throw InputError(
          "it is {} x {}, but the first training image is {} x {}; set 'size: [ROWS, COLUMNS]' to "
          "resize them all",
          image.shape()[0], image.shape()[1], size[0], size[1]);
    }
    if (may_be_grey && image.shape()[2] == 3) met_color = true;
    fit_image(image, sample, form.method,
              std::span(pixels).subspan(index * element_count(sample), element_count(sample)));
  });
  form.channels = met_color ? 3 : sample[2];
  return met_color ? read_images(files, form, source) : Array(shape, std::move(pixels));
}

Array read_clips(const std::vector<Path>& files, MediaForm& form, const std::string& source) {
  if (form.length) require_room({std::ssize(files), *form.length}, sizeof(float), source);
  std::vector<Clip> clips(files.size());
  for_each_file(files, [&](std::size_t index, std::string_view content) {
    Clip clip = parse_wav(content);
    if (form.length) clip.samples.resize(*form.length);
    clips[index] = {clip.sample_rate, {clip.samples.begin(), clip.samples.end()}};
  });
  const int rate = form.sample_rate.value_or(clips[0].sample_rate);
  std::int64_t length = 1;
  for (std::size_t i = 0; i < clips.size(); ++i) {
    length = std::max(length, std::ssize(clips[i].samples));
    if (clips[i].sample_rate == rate) continue;
    throw InputError(
        "{}: it has {} samples a second, but the first training clip has {}; resample it",
        files[i].string(), clips[i].sample_rate, rate);
  }
  form.length = length;
  form.sample_rate = rate;
  const Shape shape{std::ssize(files), length};
  require_room(shape, sizeof(float), source);
  std::vector<float> samples(element_count(shape));
  for (std::size_t i = 0; i < clips.size(); ++i)
    std::ranges::copy(std::exchange(clips[i].samples, {}), &samples[i * length]);
  return {shape, std::move(samples)};
}

}  // namespace

MediaForm MediaForm::with(const Setting& set) const {
  MediaForm form = *this;
  if (!set.is_map()) return form;
  if (const Setting* given = set.find("size")) {
    const Shape lengths = given->shape();
    if (lengths.size() > 2) given->fail("expected rows and columns");
    form.size = {lengths.front(), lengths.back()};
    form.size_is_found = false;
  }
  if (const Setting* color = set.find("color"))
    form.channels = color->word({"gray", "grey", "rgb"}) == "rgb" ? 3 : 1;
  if (const Setting* given = set.find("length")) form.length = given->integer(1);
  if (const Setting* given = set.find("resize")) form.method = read_resize_method(*given);
  if (const Setting* given = set.find("ignore")) {
    for (const std::string& ending : given->texts())
      form.ignored.push_back(to_lower(ending.starts_with('.') ? ending : "." + ending));
  }
  return form;
}

ResizeMethod read_resize_method(const Setting& name) {
  const std::string word = name.word({"bilinear", "antialias", "nearest"});
  if (word == "antialias") return ResizeMethod::antialias;
  return word == "nearest" ? ResizeMethod::nearest : ResizeMethod::bilinear;
}

SourcedArray read_media(const std::vector<Path>& files, MediaForm& form,
                        const std::string& source) {
  if (files.empty()) throw InputError("{}: has no PNG, JPEG or WAV file", source);
  const auto listed = std::make_shared<const std::vector<Path>>(files);
  if (is_wav(read_file(files[0], max_file_bytes))) {
    if (form.size || form.channels)
      throw InputError("{}: 'size' and 'color' are for images; clips have a 'length'", source);
    return {.values = read_clips(files, form, source),
            .source = source,
            .kind = SourcedArray::Kind::audio,
            .files = listed};
  }
  if (form.length) throw InputError("{}: 'length' is for sound; images have a 'size'", source);
  return {.values = read_images(files, form, source),
          .source = source,
          .kind = SourcedArray::Kind::images,
          .files = listed};
}

}  // namespace deepassay
