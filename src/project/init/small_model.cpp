#include <algorithm>
#include <set>

#include "data/dataset.hpp"
#include "project/init/draft.hpp"
#include "project/sections/training_section.hpp"
#include "project/sets/labels.hpp"
#include "project/sets/structured.hpp"
#include "project/sets/targets.hpp"
#include "stats/describe.hpp"

namespace deepassay {
namespace starter {
namespace {

/// Returns 0 if the labels look like measurements: they have fractions, skip many numbers, or have
/// fewer than five rows for each class.
std::size_t guess_classes(const std::vector<RawSet>& sets, bool known_to_be_classes) {
  const Array& first = sets[0].labels.values;
  if (is_one_hot(first)) return first.size() / first.rows();
  if (!sets[0].class_names.empty()) return std::max<std::size_t>(2, sets[0].class_names.size());
  std::set<float> labels;
  for (const RawSet& set : sets) {
    const std::set<float> own = whole_labels(set.labels.values);
    if (own.empty()) return 0;
    if (set.class_names.empty()) labels.insert(own.begin(), own.end());
  }
  const std::size_t classes = count_classes(labels);
  if (classes > max_classes) return 0;
  const bool counts_up =
      *labels.begin() >= 0 ? labels.size() + 1 >= classes : labels == std::set{-1.0F, 0.0F, 1.0F};
  const bool plausible = (labels.size() == 2 || counts_up) && classes * 5 <= first.rows();
  return known_to_be_classes || plausible ? classes : 0;
}

Names choose_scaling(const SourcedArray& source) {
  if (source.kind == SourcedArray::Kind::audio) return {"fft_magnitude", "standardize"};
  const auto [least, most] = value_range({source.values});
  if (least >= -1 && most <= 1) return {};
  const bool images = least == 0 && (most == 255 || source.values.shape().size() > 2);
  return {images ? fmt::format("{{divide: {}}}", most) : "standardize"};
}

/// Returns initialisers that start the last layer at the targets' centre and scale, which small
/// steps would take long to reach.
std::string scaled_to(const Array& labels) {
  const std::vector<float> floats = labels.to_floats();
  const std::vector<double> targets(floats.begin(), floats.end());
  return fmt::format(
      "bias_initializer: {{name: constant, value: {:.4g}}},\n"
      "              kernel_initializer: {{name: random_normal, stddev: {:.2g}}}",
      stats::mean(targets), stats::population_deviation(targets) / 8);
}

std::string model_section(const std::string& stem, std::size_t outputs,
                          const std::string& options) {
  return fmt::format(
      R"(# A small model to start from. Replace it with the one that you want to test.
model:
{}    - dense: {{units: 64, activation: relu}}
    - dropout: 0.25
    - dense: {{units: {}, {}}}
)",
      stem, outputs, options);
}

std::string flattening(const Shape& input) {
  return fmt::format("  input: {}\n  layers:\n    - flatten\n", to_text(input));
}

std::string stem_for(const SourcedArray& source) {
  if (source.kind == SourcedArray::Kind::audio) return "  layers:\n";
  if (!source.texts) return flattening(source.sample_shape());
  return "  layers:\n    - embedding: {input_dim: 10000, output_dim: 16}\n    - "
         "global_average_pool1d\n";
}

/// Returns the task if the labels are masks of the images: whole numbers, and not as many different
/// ones as a picture has.
std::optional<Task> guess_segmentation(const StarterRequest& request, const RawSet& train) {
  constexpr std::size_t most_guessed_classes = 50;
  if (request.task && request.task != "segmentation") return std::nullopt;
  const Shape image = train.inputs[0].sample_shape();
  Shape mask = train.labels.sample_shape();
  std::erase(mask, 1);
  const bool is_image = mask.size() == 2 && (image.size() == 2 || image.size() == 3);
  const bool is_last = is_image && std::equal(mask.begin(), mask.end(), image.begin());
  const bool is_first = is_image && std::equal(mask.rbegin(), mask.rend(), image.rbegin());
  if ((is_last || is_first) && all_whole_numbers(train.labels.values)) {
    const std::size_t classes = count_mask_classes(Setting(), train);
    if (request.task || classes <= most_guessed_classes)
      return Task{.outputs = classes * element_count(mask), .masks = {mask, classes, !is_last}};
  }
  if (!request.task) return std::nullopt;
  throw InputError("{}: masks must hold a whole number for each pixel of an image",
                   train.labels.source);
}

std::string pixel_model_section(Shape image, const Task& task) {
  if (image.size() == 2) image.push_back(1);
  return fmt::format(
      R"(# A small model to start from. Replace it with the one that you want to test.
model:
  input: {}
  layout: channels_{}
  layers:
    - conv2d: {{filters: 8, kernel_size: 3, padding: same, activation: relu}}
    - conv2d: {{filters: 8, kernel_size: 3, padding: same, activation: relu}}
    - conv2d: {{filters: {}, kernel_size: 1}}
)",
      to_text(image), task.masks.channels_first ? "first" : "last", task.masks.classes);
}

std::string training_section(std::size_t epochs, const Task& task) {
  return fmt::format(
      "  epochs: {}\n  batch_size: 32\n  optimizer: adam\n  learning_rate: 0.001\n  loss: {}\n",
      epochs, usual_loss(task));
}

}  // namespace

void draft_small_model(const StarterRequest& request, const std::vector<RawSet>& sets,
                       ProjectDraft& draft) {
  const RawSet& train = sets[0];
  if (train.inputs.size() > 1) throw InputError("data for several inputs need a model file");
  const SourcedArray& input = train.inputs[0];
  if (!input.texts) draft.preprocess[0].second = choose_scaling(input);
  const std::size_t epochs = std::clamp<std::size_t>(20'000 / train.rows(), 10, 100);
  if (const std::optional<Task> task = guess_segmentation(request, train)) {
    draft.model = pixel_model_section(input.sample_shape(), *task);
    draft.task = task_section("segmentation") + "metric: mean_iou\n";
    draft.training = training_section(epochs, *task);
    return;
  }
  const Array& labels = train.labels.values;
  Task task{
      .outputs = labels.size() / train.rows(),
      .is_multilabel = request.task ? request.task == "multilabel" : has_several_labels(labels)};
  if (request.task == "forecast")
    task.steps = static_cast<std::size_t>(train.labels.sample_shape()[0]);
  if (request.task.value_or("classification") == "classification")
    task.classes = request.classes.empty() ? guess_classes(sets, request.task.has_value())
                                           : request.classes.size();
  if (request.task == "classification" && task.classes == 0) {
    throw InputError(
        "{}: class labels must be words, one-hot rows or whole numbers, or a table's column "
        "that is listed under 'categories'",
        train.labels.source);
  }
  if (task.is_classification()) task.outputs = task.classes;
  const char* const activation = task.is_multilabel ? "activation: sigmoid" : "activation: softmax";
  draft.model = model_section(stem_for(input), task.outputs,
                              task.is_regression() ? scaled_to(labels) : activation);
  draft.task = task_section(task);
  draft.training = training_section(epochs, task);
}

}  // namespace starter

std::string template_project() {
  return starter::ProjectDraft{
      .model = starter::model_section(starter::flattening({28, 28}), 10, "activation: softmax"),
      .data =
          "# Each set is an npz or HDF5 file with the arrays x and y, a folder for each class,\n"
          "# {x: FILE, y: FILE} or {path: table.csv, label: COLUMN}.\n"
          "data:\n  train: train.npz\n  test: test.npz\n",
      .preprocess = {{"input", {"{divide: 255}"}}},
      .task = starter::task_section(Task{10, 10}),
      .training = starter::training_section(10, {10, 10})}
      .render();
}

}  // namespace deepassay
