#include "project/sets/targets.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/registry.hpp"
#include "project/sections/steps.hpp"
#include "project/sets/labels.hpp"
#include "project/sets/structured.hpp"

namespace deepassay {
namespace {

/// Reads `accuracy`, `{recall: 3}` or `{name: recall, class: 3}`.
struct MetricChoice {
  const MetricType* type = nullptr;
  const Setting* parameter = nullptr;

  explicit MetricChoice(const Setting& setting) {
    const Setting* named = setting.is_map() ? setting.find("name") : &setting;
    if (named == nullptr && setting.entries().size() != 1) setting.fail("name one metric");
    std::string name = to_lower(named != nullptr ? named->text() : setting.entries()[0].name);
    std::ranges::replace(name, '-', '_');
    if (name == "mse") setting.fail("unknown metric 'mse'; use its root, 'rmse', or 'loss'");
    type = setting.placing_errors([&] { return &get_named(metric_types(), name, "metric"); });
    if (named == nullptr) {
      parameter = setting.entries().data();
    } else if (setting.is_map()) {
      setting.allow_only({"name", std::string(type->parameter)});
      parameter = setting.find(type->parameter);
    }
  }
};

std::optional<std::size_t> hot_index(std::span<const float> row) {
  if (std::ranges::count(row, 1.0F) != 1 || std::ranges::count(row, 0.0F) + 1 != std::ssize(row)) {
    return std::nullopt;
  }
  return std::ranges::find(row, 1.0F) - row.begin();
}

std::size_t width_of(const Array& labels) { return labels.size() / labels.rows(); }

bool is_classifiers_loss(const Loss& loss) {
  return loss.is_crossentropy() || loss.name.ends_with("hinge");
}

/// For an output between -1 and 1, the distance to a label of -1 or 1 equals the hinge loss.
/// Returns the name of the hinge loss that equals `loss`, or nothing.
std::string as_hinge(const Loss& loss, const std::string& activation,
                     const std::set<float>& labels) {
  if (activation != "tanh" || labels != std::set{-1.0F, 1.0F}) return "";
  if (loss.name == "mean_absolute_error") return "hinge";
  return loss.name == "mean_squared_error" ? "squared_hinge" : "";
}

/// Returns whether one output tells two labels apart by its sign.
bool separates_two_labels(const Loss& loss, const std::string& activation, const Array& labels) {
  const std::set<float> found = whole_labels(labels);
  if (found.size() != 2) return false;
  if (!loss.name.empty()) return !as_hinge(loss, activation, found).empty();
  return activation == "linear" || (activation == "tanh" && found != std::set{0.0F, 1.0F});
}

/// A metric under `extensions` hides the built-in one of its name.
bool is_users_metric(const Setting& file, const Setting& metric) {
  const auto entry_in = [](const Setting* section, std::string_view key) {
    return section != nullptr && section->is_map() ? section->find(key) : nullptr;
  };
  return metric.is_scalar() &&
         entry_in(entry_in(file.find("extensions"), "metrics"), metric.scalar) != nullptr;
}

bool means_classification(const Setting& file, const std::string& activation, const Loss& loss,
                          const RawSet& train, std::size_t outputs) {
  if (file.find("task") != nullptr) return task_name(file) == "classification";
  if (activation.ends_with("softmax") || !train.class_names.empty()) return true;
  if (const Setting* metric = file.find("metric")) {
    const MetricType& type = *MetricChoice(*metric).type;
    if (!type.tasks.empty()) return type.is_for(TaskKind::classification);
  }
  const Array& labels = train.labels.values;
  if (file.find("preprocess_targets") != nullptr || !all_whole_numbers(labels)) return false;
  if (outputs > 1 && (width_of(labels) == 1 || is_one_hot(labels))) return true;
  return is_classifiers_loss(loss) ||
         (outputs == 1 &&
          (activation == "sigmoid" || separates_two_labels(loss, activation, labels)));
}

float class_of(const RawSet& set, float label, std::size_t row) {
  const auto found = std::ranges::find(set.class_labels, label);
  if (found == set.class_labels.end()) {
    set.fail("{}: the label {} in row {} (from 0) is none of the classes {}", set.labels.source,
             label, row, quote(fmt::format("{}", fmt::join(set.class_labels, ", "))));
  }
  return static_cast<float>(found - set.class_labels.begin());
}

std::vector<float> find_levels(const Setting& task, const RawSet& train) {
  // A target with more distinct values is in effect continuous, and suits a regression.
  constexpr std::size_t max_levels = 1000;
  const std::vector<float> targets = train.labels.values.to_floats();
  const std::set<float> levels(targets.begin(), targets.end());
  if (width_of(train.labels.values) > 1 || levels.size() < 2 || levels.size() > max_levels)
    task.fail("it needs one target with 2 to {} different values; use 'regression'", max_levels);
  return {levels.begin(), levels.end()};
}

}  // namespace

bool all_whole_numbers(const Array& labels) {
  return std::ranges::all_of(labels.to_floats(), [](float x) { return x == std::floor(x); });
}

bool is_one_hot(const Array& labels) {
  const std::vector<float> values = labels.to_floats();
  const std::size_t width = width_of(labels);
  for (std::size_t first = 0; first < values.size(); first += width) {
    if (!hot_index(std::span(values).subspan(first, width))) return false;
  }
  return width > 1;
}

std::string final_function(const Graph& graph) {
  static const std::set<std::string> passing{
      "flatten", "reshape",     "permute", "dropout",    "average",   "maximum",
      "minimum", "concatenate", "linear",  "Clip",       "Transpose", "Slice",
      "Gather",  "Concat",      "Mean",    "ReduceMean", "ReduceMax", "Identity"};
  for (const Layer* layer = find_named(graph.layers, graph.outputs[0]); layer != nullptr;
       layer = find_named(graph.layers, layer->inputs[0])) {
    const std::string name =
        layer->fields.value("function", layer->fields.value("operator", layer->type));
    if (passing.contains(name) || layer->traits().global_pooling) continue;
    if (name == "Softmax" || name == "LogSoftmax")
      return name == "Softmax" ? "softmax" : "log_softmax";
    // Pooled or joined values of other functions are scores like any other.
    const bool is_bounded = name.ends_with("softmax") || name.find("sigmoid") != std::string::npos;
    return is_bounded ? name : graph.output_activation();
  }
  return "linear";
}

Task infer_task(const Setting& file, const Graph& graph, const Loss& loss, const RawSet& train) {
  const Setting& model = file.at(file.find("program") != nullptr ? "program" : "model");
  if (std::optional<Task> structured = infer_structured_task(file, graph, train))
    return *structured;
  const Shape output = output_shape(graph);
  if (output.size() != 1 && (output.size() != 2 || task_name(file) != "regression")) {
    model.fail(
        "its output has the shape {}, not one row of numbers, and the labels are neither masks nor "
        "steps for it; add 'flatten' before the last "
        "dense layer, or choose another 'output'",
        to_text(output));
  }
  Task task{.outputs = element_count(output)};
  const std::string activation = final_function(graph);
  if (task.outputs == 1 && graph.output_activation() == "softmax") {
    model.fail("a softmax over one unit is always 1; use sigmoid, or one unit for each class");
  }
  if (!means_classification(file, activation, loss, train, task.outputs)) {
    if (!train.class_names.empty())
      train.fail("regression needs numbers, but the labels are words");
    if (task_name(file) == "ordinal") task.levels = find_levels(file.at("task"), train);
    return task;
  }
  if (task.outputs > max_classes)
    model.fail("it has more than the limit of {} classes", max_classes);
  task.classes = std::max<std::size_t>(2, task.outputs);
  task.class_names = train.class_names;
  if (task.class_names.size() > task.classes) {
    train.fail(
        "the labels name {} classes ({}), but the model has room for {}; give its last layer "
        "a unit for each",
        task.class_names.size(), quote(join_words(task.class_names)), task.classes);
  }
  return task;
}

void fit_loss_to_labels(const Graph& graph, const Task& task, const RawSet& train, bool has_weights,
                        Loss& loss) {
  const std::string activation = final_function(graph);
  if (task.outputs != 1 || train.class_labels.empty() || is_classifiers_loss(loss) ||
      activation.find("sigmoid") != std::string::npos)
    return;
  const std::string hinge =
      as_hinge(loss, activation, {train.class_labels.begin(), train.class_labels.end()});
  if (loss.name.empty()) {
    if (activation == "tanh") loss.name = "squared_hinge";
  } else if (!hinge.empty()) {
    loss.name = hinge;
  } else if (has_weights) {
    train.fail(
        "with the loss {}, the model's output estimates the labels {} and {} as numbers; set "
        "'task: regression', or 'loss: hinge' under 'training' if its sign tells the class",
        loss.name, train.class_labels[0], train.class_labels[1]);
  }
}

bool asks_for_regression(const Setting& file) {
  if (const std::string name = task_name(file); !name.empty())
    return name == "regression" || name == "ordinal" || name == "forecast";
  const Setting* metric = file.find("metric");
  return metric != nullptr && !is_users_metric(file, *metric) &&
         std::ranges::any_of(metric_types(), [&](const MetricType& type) {
           return !type.tasks.empty() && type.is_for(TaskKind::regression) &&
                  (metric->is(type.name) ||
                   (metric->is_map() && metric->find(type.name) != nullptr));
         });
}

Metric read_metric(const Setting& setting, const Task& task) {
  if (setting.is_null()) return usual_metric(task);
  const MetricChoice choice(setting);
  const MetricType& type = *choice.type;
  if (!type.is_for(task.kind())) {
    setting.fail("{} does not apply to {}; choose another metric, or set 'task'", type.name,
                 task.noun());
  }
  Metric metric{std::string(type.name)};
  if (type.parameter.empty()) {
    if (choice.parameter != nullptr)
      setting.fail("{0} takes no value; write 'metric: {0}'", type.name);
    return metric;
  }
  if (choice.parameter == nullptr) {
    setting.fail("{0} needs a {1}; write 'metric: {{{0}: <{1}>}}'", type.name, type.parameter);
  }
  const Setting& given = *choice.parameter;
  if (type.parameter == "step") {
    metric.parameter = static_cast<double>(given.integer(1, static_cast<std::int64_t>(task.steps)));
  } else if (type.parameter != "class") {
    metric.parameter = given.positive();
  } else if (const auto named = std::ranges::find(task.class_names, given.text());
             named != task.class_names.end()) {
    metric.parameter = static_cast<double>(named - task.class_names.begin());
  } else if (!task.class_names.empty()) {
    given.fail("{}", unknown_name("class", given.text(), task.class_names));
  } else {
    metric.parameter =
        static_cast<double>(given.integer(0, static_cast<std::int64_t>(task.named_classes()) - 1));
  }
  return metric;
}

void preprocess_targets(const Setting& steps, RawSet& set) {
  if (!set.class_names.empty()) steps.fail("it needs numbers, but the labels are words");
  const std::size_t width = width_of(set.labels.values);
  const std::vector<PreprocessStep> arithmetic =
      read_arithmetic(steps, {static_cast<std::int64_t>(width)});
  std::vector<float> labels = set.labels.values.to_floats();
  for (std::size_t first = 0; first < labels.size(); first += width)
    preprocess_in_place(arithmetic, std::span(labels).subspan(first, width));
  set.labels.values = Array(set.labels.values.shape(), std::move(labels));
}

std::vector<float> read_targets(const RawSet& set, const Task& task) {
  if (task.is_multilabel || task.is_segmentation()) return read_structured_targets(set, task);
  std::vector<float> values = set.labels.values.to_floats();
  const std::size_t width = width_of(set.labels.values);
  if (width != task.target_width() && width != (task.is_classification() ? task.classes : 0)) {
    set.fail("{} has {} for each sample, but the model has {}; make them agree", set.labels.source,
             count_of(width, "label value"), count_of(task.outputs, "output"));
  }
  if (!task.is_classification()) return values;

  std::vector<float> labels;
  for (std::size_t row = 0; row < set.labels.values.rows(); ++row) {
    if (width > 1) {
      const std::optional<std::size_t> hot =
          hot_index(std::span(values).subspan(row * width, width));
      if (!hot) {
        set.fail(
            "{}: the label in row {} (from 0) is not one-hot, and soft targets are not supported; "
            "give each sample one class, or set 'task' to multilabel or regression",
            set.labels.source, row);
      }
      labels.push_back(static_cast<float>(*hot));
      continue;
    }
    const float label = values[row];
    if (!set.class_labels.empty()) {
      labels.push_back(class_of(set, label, row));
      continue;
    }
    if (label < 0 || label >= static_cast<float>(task.classes) || label != std::floor(label)) {
      set.fail(
          "{}: the label {} in row {} (from 0) is out of range: the model's classes are the "
          "whole numbers 0 to {}; correct the labels or the last layer's units, or list the labels "
          "under 'classes' in the order of the outputs",
          set.labels.source, label, row, task.classes - 1);
    }
    labels.push_back(label);
  }
  return labels;
}

}  // namespace deepassay
