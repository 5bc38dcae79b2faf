#include "subject/new_inputs.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "formats/base64.hpp"
#include "formats/image.hpp"
#include "formats/npz.hpp"

namespace deepassay {
namespace {

constexpr std::string_view image_prefix = "failure_";

/// Files of other names are the user's.
void remove_earlier_images(const Path& folder) {
  std::error_code ignored;
  if (!is_directory(folder, ignored)) return;
  for (const Path& entry : list_folder(folder)) {
    if (!is_symlink(entry, ignored) && is_directory(entry, ignored)) {
      remove_earlier_images(entry);
    } else if (entry.filename().string().starts_with(image_prefix) && entry.extension() == ".png") {
      remove(entry, ignored);
    }
  }
  if (std::filesystem::is_empty(folder, ignored)) remove(folder, ignored);
}

void save_images(const Subject& subject, std::size_t set, const Picture& picture,
                 std::span<const NewInput> inputs, const Path& folder) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Path place = folder;
    if (subject.task.is_classification()) {
      const float label = subject.sets[set].data->targets()[inputs[i].seed];
      place /= as_file_name(subject.task.class_name(static_cast<std::size_t>(label)));
    }
    write_atomically(place / fmt::format("{}{}_from_{}.png", image_prefix, i, inputs[i].seed),
                     to_png(picture.pixels(inputs[i].samples[0])));
  }
}

Array predictions_of(const Task& task, std::span<const NewInput> inputs) {
  std::vector<float> values;
  for (const NewInput& input : inputs)
    values.insert(values.end(), input.prediction.begin(), input.prediction.end());
  if (task.is_classification())
    return {{std::ssize(inputs)}, std::vector<std::int64_t>(values.begin(), values.end())};
  return {{std::ssize(inputs), static_cast<std::int64_t>(task.outputs)}, std::move(values)};
}

}  // namespace

std::vector<SampleSpace> sample_spaces(const Subject& subject, std::size_t set) {
  std::vector<SampleSpace> spaces;
  for (const Input& input : subject.sets[set].data->inputs())
    spaces.push_back(SampleSpace::of(input, subject.graph.inputs[spaces.size()].shape));
  return spaces;
}

Json save_failures(const Project& project, std::size_t set, std::span<const SampleSpace> spaces,
                   std::span<const NewInput> inputs, const Path& folder) {
  std::vector<std::size_t> seeds;
  for (const NewInput& input : inputs) seeds.push_back(input.seed);
  std::map<std::string, Array> arrays{
      {"y", project.stored_sets[set].labels.values.select(seeds)},
      {"predicted", predictions_of(project.subject.task, inputs)},
      {"seed_row",
       Array({std::ssize(seeds)}, std::vector<std::int64_t>(seeds.begin(), seeds.end()))}};
  for (std::size_t index = 0; index < spaces.size(); ++index) {
    const std::string suffix = index == 0 ? "" : std::to_string(index);
    std::vector<float> samples;
    for (const NewInput& input : inputs)
      samples.insert(samples.end(), input.samples[index].begin(), input.samples[index].end());
    arrays["x" + suffix] = spaces[index].to_array(samples);
    arrays["seed_x" + suffix] = spaces[index].to_array(
        stored_samples(project.subject.sets[set].data->inputs()[index], seeds));
  }
  const Path file = absolute(folder / "failures.npz").lexically_normal();
  const Path images = file.parent_path() / "png";
  write_atomically(file, to_npz(arrays));
  remove_earlier_images(images);
  const std::optional<Picture>& picture = spaces[0].picture;
  if (picture) save_images(project.subject, set, *picture, inputs, images);
  return {{"failures_file", file.string()},
          {"images_folder", picture && !inputs.empty() ? Json(images.string()) : Json()}};
}

std::string thumbnail(const Picture& picture, std::span<const float> sample) {
  constexpr std::size_t longest_side = 96;
  Array pixels = picture.pixels(sample);
  const std::size_t side = std::max(picture.rows, picture.columns);
  if (side > longest_side) {
    const auto shrunk = [&](std::size_t length) {
      return std::max<std::size_t>(1, length * longest_side / side);
    };
    const Picture small{shrunk(picture.rows), shrunk(picture.columns), picture.channels};
    const PreprocessStep resizing = PreprocessStep::resizing(
        pixels.shape(),
        {static_cast<std::int64_t>(small.rows), static_cast<std::int64_t>(small.columns)},
        ResizeMethod::antialias);
    std::vector<float> values = pixels.to_floats();
    preprocess({&resizing, 1}, values);
    pixels = small.pixels(values);
  }
  return to_base64(to_png(pixels));
}

}  // namespace deepassay
