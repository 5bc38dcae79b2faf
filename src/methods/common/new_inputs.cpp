#include "methods/common/new_inputs.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/base64.hpp"
#include "formats/image.hpp"
#include "formats/npz.hpp"
#include "project/presentation.hpp"

namespace deepassay {
namespace {

constexpr std::string_view image_prefix = "failure_";

std::vector<Path> earlier_images(const Path& folder) {
  std::vector<Path> images;
  std::error_code missing;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, missing)) {
    const Path& file = entry.path();
    if (file.filename().string().starts_with(image_prefix) && file.extension() == ".png")
      images.push_back(file);
  }
  return images;
}

void remove_earlier_images(const Path& folder) {
  for (const Path& image : earlier_images(folder)) {
    remove_output(image);
    std::error_code not_empty;
    for (const Path& place : {image.parent_path(), folder}) {
      if (!is_symlink(place, not_empty)) remove(place, not_empty);
    }
  }
}

/// The names are relative to the folder of the failures.
Names image_names(const Subject& subject, std::size_t set, std::span<const NewInput> inputs) {
  Names names;
  for (const NewInput& input : inputs) {
    Path place = "png";
    if (subject.task.is_classification()) {
      const float label = subject.sets[set].data->targets()[input.seed];
      place /= as_file_name(subject.task.class_name(static_cast<std::size_t>(label)));
    }
    names.push_back(place /
                    fmt::format("{}{}_from_{}.png", image_prefix, names.size(), input.seed));
  }
  return names;
}

/// Returns `folder`, unless the project reads a file in it or the user has edited one.
Path free_folder(Path folder, const Names& images) {
  Names endings{"/failures.npz", "/failures.csv"};
  for (const std::string& image : images) endings.push_back("/" + image);
  for (folder = free_stem(folder, endings);
       std::ranges::any_of(earlier_images(folder / "png"), is_input);)
    folder = free_stem(folder.concat("-again"), endings);
  return folder;
}

Array predictions_of(const Task& task, std::span<const NewInput> inputs) {
  std::vector<float> values;
  for (const NewInput& input : inputs)
    values.insert(values.end(), input.prediction.begin(), input.prediction.end());
  if (task.is_classification())
    return {{std::ssize(inputs)}, std::vector<std::int64_t>(values.begin(), values.end())};
  const std::size_t width = inputs.empty() ? task.target_width() : inputs[0].prediction.size();
  return {{std::ssize(inputs), static_cast<std::int64_t>(width)}, std::move(values)};
}

void add_paths(const Setting& setting, const Path& folder, std::vector<Path>& paths) {
  if (setting.is_scalar()) paths.push_back(folder / setting.scalar);
  for (const Setting& child : setting.children) add_paths(child, folder, paths);
}

}  // namespace

std::vector<SampleSpace> sample_spaces(const Subject& subject, std::size_t set) {
  std::vector<SampleSpace> spaces;
  for (const Input& input : subject.sets[set].data->inputs()) {
    const Presentation* known = spaces.empty() ? subject.presentation.get() : nullptr;
    spaces.push_back(SampleSpace::of(input, subject.graph.inputs[spaces.size()].shape,
                                     known != nullptr ? known->picture : std::nullopt));
    // By their shapes alone, scaled windows of several series would pass for grey images.
    if (known != nullptr && (known->series || !known->tables.empty() || !known->texts.empty()))
      spaces.back().picture.reset();
  }
  return spaces;
}

void SavedFailures::declare(Fields& fields) {
  fields("failures_file", failures_file, "The npz archive of the failing inputs");
  fields("images_folder", images_folder, "The same as PNG files; null if there are no images");
}

SavedFailures save_failures(const Project& project, std::size_t set,
                            std::span<const SampleSpace> spaces, std::span<const NewInput> inputs,
                            const Path& folder) {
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
  const std::optional<Picture>& picture = spaces[0].picture;
  const Names names = picture ? image_names(project.subject, set, inputs) : Names();
  const Path place = free_folder(absolute(folder).lexically_normal(), names);
  const Path file = place / "failures.npz";
  const Path images = place / "png";
  write_output(file, to_npz(arrays));
  remove_earlier_images(images);
  for (std::size_t i = 0; picture && i < names.size(); ++i)
    write_output(place / names[i], to_png(picture->pixels(inputs[i].samples[0])));
  return {file, picture && !inputs.empty() ? std::optional(images) : std::nullopt};
}

Path stem_unread_by(const Project& project, const Path& project_folder, const Path& stem) {
  std::vector<Path> read;
  for (const char* key : {"data", "model"}) {
    if (const Setting* section = project.file.find(key)) add_paths(*section, project_folder, read);
  }
  Path unread = absolute(stem).lexically_normal();
  const auto is_taken = [&](const Path& file) {
    std::error_code ignored;
    const Path real = canonical(file, ignored);
    return equivalent(real.parent_path(), unread.parent_path(), ignored) &&
           real.filename().string().starts_with(unread.filename().string() + ".");
  };
  while (std::ranges::any_of(read, is_taken)) unread += "-again";
  return unread;
}

std::string saved_file_words(const Path& file) {
  return (file.parent_path().filename() / file.filename()).string() + " from the output folder";
}

std::string thumbnail(const Picture& picture, std::span<const float> sample) {
  // Thumbnails are embedded in the result and the page, so they are kept small.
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
