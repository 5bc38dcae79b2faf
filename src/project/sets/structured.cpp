#include "project/sets/structured.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/registry.hpp"
#include "data/outcomes.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

const Setting* task_option(const Setting& file, std::string_view key) {
  const Setting* task = file.find("task");
  return task != nullptr && task->is_map() ? task->find(key) : nullptr;
}

/// Without the key, this is a label that the field uses for the purpose, if the masks have it
/// beside two classes. Beside one, as in a mask of 0 and 255, it must be a class itself.
std::optional<float> ignored_label(const Setting& file, const Array& masks, std::size_t classes) {
  // Labels are held as floats, which are exact up to 2^24.
  constexpr std::int64_t largest = 1 << 24;
  if (const Setting* ignore = task_option(file, "ignore"))
    return static_cast<float>(ignore->integer(-largest, largest));
  const std::vector<float> values = masks.to_floats();
  const std::set<float> labels(values.begin(), values.end());
  for (const float usual : {255.0F, -1.0F, -100.0F}) {
    const bool is_class =
        usual >= 0 && (usual < static_cast<float>(classes) || labels.contains(usual - 1));
    if (labels.size() > 2 && labels.contains(usual) && !is_class) return usual;
  }
  return std::nullopt;
}

Shape long_axes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool is_yes_or_no(const Array& labels) {
  return std::ranges::all_of(labels.to_floats(), [](float x) { return x == 0 || x == 1; });
}

/// Returns the class of each pixel of one-hot masks, or nothing if they are not one-hot.
std::vector<float> hot_classes(std::span<const float> labels, const Task& task) {
  std::vector<float> classes;
  for (std::size_t first = 0; first < labels.size(); first += task.outputs) {
    const std::span<const float> row = labels.subspan(first, task.outputs);
    const std::vector<float> mask = task.prediction(row);
    if (std::ranges::count(row, 0.0F) != std::ssize(row) - std::ssize(mask)) return {};
    for (std::size_t pixel = 0; pixel < mask.size(); ++pixel) {
      if (row[task.score_index(pixel, static_cast<std::size_t>(mask[pixel]))] != 1) return {};
    }
    classes.insert(classes.end(), mask.begin(), mask.end());
  }
  return classes;
}

Task masked(std::size_t outputs, Shape shape, bool channels_first) {
  const std::size_t classes = std::max<std::size_t>(2, outputs / element_count(shape));
  return {.outputs = outputs, .masks = {std::move(shape), classes, channels_first}};
}

/// Returns the layout in which these labels are masks for this output, if there is one. `orders`
/// are the values of Masks::channels_first to try.
std::optional<Task> fit_masks(const Shape& output, const Shape& labelled, const Array& labels,
                              const std::vector<bool>& orders) {
  const Shape scores = long_axes(output);
  const Shape shape = long_axes(labelled);
  const std::size_t outputs = element_count(output);
  if (shape.empty()) return std::nullopt;
  // A program's outline, and a model that ends in a dense layer, give one row of scores.
  if (scores.size() < 2) {
    if (outputs % element_count(shape) != 0) return std::nullopt;
    return masked(outputs, shape, orders[0]);
  }
  for (const bool is_first : orders) {
    Task task =
        masked(outputs, {scores.begin() + (is_first ? 1 : 0), scores.end() - (is_first ? 0 : 1)},
               is_first);
    if (shape == task.masks.shape ||
        (shape == scores && !hot_classes(labels.to_floats(), task).empty()))
      return task;
  }
  if (shape != scores) return std::nullopt;
  return masked(outputs, shape, false);
}

/// The engine's cross-entropy starts from the input of a last softmax, and so would hide one that
/// runs over the wrong axis.
void check_softmax_axis(const Setting& model, const Graph& graph, const Shape& output,
                        const Task& task) {
  if (!graph.output_activation().ends_with("softmax") || graph.layers[0].outline) return;
  const std::int64_t axis = graph.layer(graph.outputs[0]).fields.value("axis", std::int64_t{-1});
  const auto index = static_cast<std::size_t>(axis < 0 ? std::ssize(output) + axis : axis - 1);
  const std::size_t stride =
      element_count(Shape(output.begin() + static_cast<std::ptrdiff_t>(index) + 1, output.end()));
  if (task.channels() == 1)
    model.fail(
        "it gives one score a pixel and ends in a softmax; use sigmoid, or one filter for each "
        "class");
  if (static_cast<std::size_t>(output.at(index)) != task.channels() ||
      stride != task.score_index(0, 1))
    model.fail("its last softmax does not run over the classes of each pixel; set its 'axis'");
}

std::optional<Task> find_segmentation(const Setting& file, const Setting& model, const Graph& graph,
                                      const RawSet& train, bool is_named) {
  const Shape output = output_shape(graph);
  const Array& labels = train.labels.values;
  const bool is_first = graph.layout == Layout::channels_first;
  std::vector<bool> orders{is_first, !is_first};
  if (const Setting* channels = task_option(file, "channels"))
    orders = {channels->word({"first", "last"}) == "first"};
  Shape labelled = labels.row_shape();
  if (const Setting* shape = task_option(file, "shape")) labelled = shape->shape();
  std::optional<Task> task = fit_masks(output, labelled, labels, orders);
  if (!is_named && (!task || !all_whole_numbers(labels) ||
                    (task->channels() == 1 && output.size() == 2 && !is_yes_or_no(labels))))
    return std::nullopt;
  if (!task) {
    train.fail(
        "its masks have the shape {}, and the model's output {}; the output needs one score for "
        "each pixel, or one for each class along its first or last axis",
        to_text(labelled), to_text(output));
  }
  if (task->masks.classes > max_classes)
    model.fail("it has more than the limit of {} classes", max_classes);
  task->masks.ignored_label = ignored_label(file, labels, task->masks.classes);
  check_softmax_axis(model, graph, output, *task);
  return task;
}

Task forecast_of(const Setting& file, const Shape& output, const Array& labels) {
  Task task{.outputs = element_count(output)};
  const Shape& shape =
      output.size() == 2 || labels.shape().size() < 3 ? output : labels.row_shape();
  task.steps = static_cast<std::size_t>(shape[0]);
  if (const Setting* steps = task_option(file, "steps")) {
    task.steps = static_cast<std::size_t>(steps->integer(1));
    if (task.outputs % task.steps != 0)
      steps->fail("the model's {} do not divide into {} steps", count_of(task.outputs, "output"),
                  task.steps);
  }
  return task;
}

}  // namespace

std::string task_name(const Setting& file) {
  const Setting* task = file.find("task");
  if (task == nullptr) return "";
  Names known = enum_names(TaskKind{});
  known.emplace_back("ordinal");
  std::string name = (task->is_map() ? task->at("name") : *task).word(known);
  if (!task->is_map()) return name;
  Names keys{"name"};
  if (name == "segmentation") keys.insert(keys.end(), {"ignore", "channels", "shape"});
  if (name == "forecast") keys.emplace_back("steps");
  task->allow_only(keys);
  return name;
}

bool has_several_labels(const Array& labels) {
  return labels.size() > labels.rows() && is_yes_or_no(labels) && !is_one_hot(labels);
}

std::optional<Task> infer_structured_task(const Setting& file, const Graph& graph,
                                          const RawSet& train) {
  const Setting& model = file.at(file.find("program") != nullptr ? "program" : "model");
  const std::string name = task_name(file);
  const Shape output = output_shape(graph);
  const Array& labels = train.labels.values;
  const bool may_be_classes = name.empty() && !asks_for_regression(file);
  std::optional<Task> task;
  if (name == "segmentation" || (may_be_classes && long_axes(output).size() > 1))
    task = find_segmentation(file, model, graph, train, !name.empty());
  if (!task && (name == "multilabel" || (may_be_classes && has_several_labels(labels)))) {
    if (file.find("model") != nullptr && final_function(graph).ends_with("softmax")) {
      model.fail(
          "it ends in a softmax, which gives a sample one class, but the samples have several "
          "labels; use sigmoid, or set 'task: regression' to have the outputs judged as numbers");
    }
    task = Task{.outputs = element_count(output), .is_multilabel = true};
  }
  if (task) {
    task->class_names = train.class_names;
    if (!task->class_names.empty() && task->class_names.size() != task->named_classes())
      train.fail("{} names are given, but the model is a {}", task->class_names.size(),
                 task->summary());
    return task;
  }
  const bool is_table =
      output.size() == 2 && labels.size() == labels.rows() * element_count(output);
  if (name != "forecast" && !(name.empty() && is_table)) return std::nullopt;
  if (!train.class_names.empty()) train.fail("a forecast needs numbers, but the labels are words");
  return forecast_of(file, output, labels);
}

std::size_t count_mask_classes(const Setting& file, const RawSet& train) {
  if (!train.class_names.empty()) return std::max<std::size_t>(2, train.class_names.size());
  const std::optional<float> ignored = ignored_label(file, train.labels.values, 0);
  float largest = 1;
  for (const float label : train.labels.values.to_floats()) {
    if (label != ignored) largest = std::clamp(label, largest, static_cast<float>(max_classes));
  }
  return static_cast<std::size_t>(largest) + 1;
}

Json surveyed_task(const Json& description, const std::string& asked) {
  const Json targets = description.value("targets", Json::object());
  if (const Json masks = targets.value("masks", Json()); !masks.is_null()) {
    Json task{{"name", "segmentation"},
              {"shape", masks.at("shape")},
              {"channels", masks.at("channels_first").get<bool>() ? "first" : "last"}};
    if (!masks.at("ignored").is_null()) task["ignore"] = masks.at("ignored");
    return task;
  }
  if (asked != "forecast" && !targets.value("is_forecast", false)) return description.at("task");
  const Shape shape = targets.value("shape", Shape());
  return {{"name", "forecast"},
          {"steps", shape.empty() ? description.at("outputs") : Json(shape[0])}};
}

std::vector<float> read_structured_targets(const RawSet& set, const Task& task) {
  std::vector<float> values = set.labels.values.to_floats();
  const std::size_t width = values.size() / set.rows();
  if (width != task.target_width() && width == task.outputs) {
    values = hot_classes(values, task);
    if (values.empty())
      set.fail("{}: its masks have a value for each class, but are not one-hot", set.labels.source);
  } else if (width != task.target_width()) {
    set.fail("{} has {} for each sample, but the model has {}; make them agree", set.labels.source,
             count_of(width, "label value"),
             count_of(task.target_width(), task.is_multilabel ? "output" : "pixel"));
  }
  const auto classes = static_cast<float>(task.is_multilabel ? 2 : task.masks.classes);
  const auto wrong = std::ranges::find_if(values, [&](float label) {
    return !task.masks.ignores(label) &&
           (label < 0 || label >= classes || label != std::floor(label));
  });
  if (wrong == values.end()) return values;
  const std::string found =
      fmt::format("{}: the label {} in row {} (from 0)", set.labels.source, *wrong,
                  static_cast<std::size_t>(wrong - values.begin()) / task.target_width());
  if (task.is_multilabel)
    set.fail("{} is neither 0 nor 1, as each of several labels must be", found);
  set.fail(
      "{} is none of the model's classes, the whole numbers 0 to {}; if it marks pixels to ignore, "
      "set 'task: {{name: segmentation, ignore: {}}}'",
      found, classes - 1, *wrong);
}

}  // namespace deepassay
