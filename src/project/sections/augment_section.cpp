#include "project/sections/augment_section.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "data/sources/media_folder.hpp"
#include "formats/bytes.hpp"
#include "formats/wav.hpp"
#include "project/keys.hpp"
#include "project/sections/geometry_steps.hpp"

namespace deepassay {
namespace {

using AugmentKind = AugmentStep::Kind;

/// One step of `augment:`, with what it is checked against.
struct AugmentItem {
  const Setting& value;
  const RawSet& train;
  const Task& task;
  const Path& folder;
  Names& warnings;
  GeometrySteps& geometry;

  Shape sample() const { return train.inputs[0].sample_shape(); }

  Shape image() const { return geometry.image(value); }

  void require_number_target() const {
    if (!task.is_regression() || !task.levels.empty())
      value.fail("it changes the target, which needs 'task: regression'");
  }

  float number(const char* key, double fallback) const {
    const Setting* given = value.find(key);
    if (given != nullptr && std::string_view(key).starts_with("target")) require_number_target();
    return static_cast<float>(given != nullptr ? given->number() : fallback);
  }
};

AugmentStep read_swap_view(const AugmentItem& in) {
  if (in.train.views.empty()) in.value.fail("the training table lists no 'views'");
  in.value.allow_only({});
  AugmentStep step{AugmentKind::swap_view};
  for (const OtherView& view : in.train.views) {
    if (view.target_offset != 0) in.require_number_target();
    step.arrays.push_back(view.values);
    step.numbers.push_back(view.target_offset);
  }
  return step;
}

AugmentStep read_mirror(const AugmentItem& in) {
  in.image();
  check_keys(in.value, keys_of("augment.mirror"));
  return {AugmentKind::mirror, {in.number("target_factor", 1)}};
}

AugmentStep read_shift(const AugmentItem& in) {
  const Shape image = in.image();
  check_keys(in.value, keys_of("augment.shift"));
  const auto most = [&](const char* key, std::int64_t length) {
    const Setting* given = in.value.find(key);
    return static_cast<float>(given != nullptr ? given->integer(0, length - 1) : 0);
  };
  return {AugmentKind::shift,
          {most("rows", image[0]), most("columns", image[1]), in.number("target_per_column", 0)}};
}

template <AugmentKind kind>
AugmentStep read_lighting(const AugmentItem& in) {
  in.image();
  const std::span<const Setting> ends = in.value.items();
  if (ends.size() != 2) in.value.fail("expected the range of the factor, as in [0.8, 1.2]");
  const Array& images = in.train.inputs[0].values;
  std::vector<float> first(std::min<std::size_t>(images.size(), 1'000'000));
  images.copy_as_float(0, first);
  const float most = images.dtype() == DType::u8 ? 255 : std::ranges::max(first);
  float white = most > 1 ? 255 : 1;
  if (images.dtype() == DType::u16 || most > 256) white = 65535;
  return {kind,
          {static_cast<float>(ends[0].non_negative()), static_cast<float>(ends[1].non_negative()),
           white}};
}

/// Long recordings are cut into clips of the samples' length.
std::vector<float> read_noise(const Path& folder, std::size_t length, Names& warnings) {
  if (!std::filesystem::is_directory(folder))
    throw InputError("{}: is not a folder", folder.string());
  std::vector<float> clips;
  for (const Path& file : list_media(folder, warnings)) {
    const std::string content = read_file(file, max_data_bytes);
    std::vector<float> noise =
        naming_errors(file.string(), [&] { return parse_wav(content).samples; });
    noise.resize(std::max<std::size_t>(1, noise.size() / length) * length);
    clips.insert(clips.end(), noise.begin(), noise.end());
  }
  if (clips.empty()) throw InputError("{}: has no WAV file", folder.string());
  return clips;
}

AugmentStep read_mix_noise(const AugmentItem& in) {
  check_keys(in.value, keys_of("augment.mix_noise"));
  const std::size_t length = element_count(in.sample());
  const Setting& folder = in.value.at("folder");
  const Path path = in.folder / folder.text();
  std::vector<float> clips =
      folder.placing_errors([&] { return read_noise(path, length, in.warnings); });
  const Shape shape{static_cast<std::int64_t>(clips.size() / length),
                    static_cast<std::int64_t>(length)};
  return {AugmentKind::mix_noise, {in.number("scale", 0.5)}, {Array(shape, std::move(clips))}};
}

template <auto read>
AugmentStep read_geometric(const AugmentItem& in) {
  return (in.geometry.*read)(in.value);
}

struct AugmentType {
  std::string_view name;
  std::string_view meaning;
  AugmentStep (*read)(const AugmentItem&);
};

constexpr std::array augment_types{
    AugmentType{
        "swap_view",
        "Takes the table's `files` or one of its `views`, and adds that view's number to the "
        "target",
        read_swap_view},
    AugmentType{"mirror",
                "Half of the time, left to right; the target is then multiplied by `target_factor`",
                read_mirror},
    AugmentType{"shift",
                "By up to `rows` and `columns` whole pixels; each column to the right adds "
                "`target_per_column`",
                read_shift},
    AugmentType{"shadow",
                "Multiplies lightness by a factor from `[LOW, HIGH]` on one side of a random line",
                read_lighting<AugmentKind::shadow>},
    AugmentType{"brightness", "Multiplies brightness by a factor from `[LOW, HIGH]`",
                read_lighting<AugmentKind::brightness>},
    AugmentType{"mix_noise",
                "Adds a random stretch of the WAV files in `folder`, with a peak of `scale` "
                "times the clip's",
                read_mix_noise},
    AugmentType{"random_crop",
                "Pads the image, and crops it at a random place, as torchvision's RandomCrop does",
                read_geometric<&GeometrySteps::random_crop>},
    AugmentType{
        "random_resized_crop",
        "Crops a random share of the area and resizes it, as torchvision's RandomResizedCrop does",
        read_geometric<&GeometrySteps::random_resized_crop>},
    AugmentType{"horizontal_flip", "Left to right, with a `probability`; the target stays",
                read_geometric<&GeometrySteps::horizontal_flip>},
    AugmentType{"vertical_flip", "Top to bottom, with a `probability`; the target stays",
                read_geometric<&GeometrySteps::vertical_flip>},
    AugmentType{"center_crop", "Keeps the middle of the image",
                read_geometric<&GeometrySteps::center_crop>},
    AugmentType{"resize", "Resizes the image", read_geometric<&GeometrySteps::resize>},
    AugmentType{"originals",
                "Replaces each sample by an image of any size, for later steps to crop or resize",
                read_geometric<&GeometrySteps::originals>},
};

/// Refuses the last of the steps if it does not go with its place, the layout or the task.
void check_last_step(const Setting& item, std::span<const AugmentStep> steps, const Task& task,
                     bool channels_first) {
  const AugmentKind kind = steps.back().kind;
  if (steps.size() > 1 && (kind == AugmentKind::swap_view || kind == AugmentKind::originals))
    item.fail("it replaces the image, so put it first");
  if (channels_first && kind == AugmentKind::swap_view)
    item.fail("it does not go with 'channels_first'");
  const bool moves_pixels =
      steps.back().is_geometric() || kind == AugmentKind::mirror || kind == AugmentKind::shift;
  if (moves_pixels && task.is_segmentation())
    item.fail("it moves the pixels, but their mask would stay");
}

}  // namespace

std::shared_ptr<const Augmentation> read_augmentation(const Setting& section, const RawSet& train,
                                                      const Task& task, const Path& folder,
                                                      Names& warnings) {
  if (section.is_null()) return nullptr;
  if (train.inputs[0].texts) section.fail("texts cannot be augmented");
  double probability = 1;
  bool channels_first = false;
  if (section.is_map()) {
    check_keys(section, keys_of("augment"));
    if (const Setting* given = section.find("probability")) {
      probability = given->non_negative();
      if (probability > 1) given->fail("must be at most 1, not {}", given->text());
    }
    if (const Setting* given = section.find("channels_first")) channels_first = given->flag();
  }
  GeometrySteps geometry(train.inputs[0].sample_shape(), train.inputs[0].values.rows(),
                         channels_first, folder);
  std::vector<AugmentStep> steps;
  for (const Setting& item : (section.is_map() ? section.at("steps") : section).items()) {
    if (!item.is_scalar() && item.entries().size() != 1) item.fail("write one step in each item");
    const Setting entry =
        item.is_scalar() ? Setting{.name = item.text(), .place = item.place} : item.entries()[0];
    const AugmentType* type =
        item.placing_errors([&] { return &get_named(augment_types, entry.name, "step"); });
    steps.push_back(type->read({entry, train, task, folder, warnings, geometry}));
    check_last_step(item, steps, task, channels_first);
    if (channels_first) geometry.image(entry);
    if (!steps.back().is_geometric()) geometry.require_sample_size(entry);
  }
  if (steps.empty()) return nullptr;
  geometry.require_sample_size(section);
  return std::make_shared<Augmentation>(probability, std::move(steps),
                                        train.inputs[0].sample_shape(), channels_first);
}

std::vector<Term> augment_terms() {
  std::vector<Term> terms;
  terms.reserve(augment_types.size());
  for (const AugmentType& type : augment_types) terms.push_back({type.name, type.meaning});
  return terms;
}

}  // namespace deepassay
