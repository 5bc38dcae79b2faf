#include "subject/starter.hpp"

#include <algorithm>
#include <set>

#include "formats/yaml.hpp"
#include "stats/describe.hpp"
#include "subject/project.hpp"
#include "subject/targets.hpp"

namespace deepassay {
namespace {

struct Starter {
  std::string data;
  Shape input;
  std::string preprocess;
  std::size_t classes = 0;
  std::size_t outputs = 0;
  std::string output_options = "activation: softmax";
  std::size_t epochs = 10;
};

std::string render(const Starter& starter) {
  const bool classifies = starter.classes > 0;
  return fmt::format(
      R"(# Paths are relative to this file. 'deepassay reference' lists layers, metrics and operators.

# A small model to start from. Replace it with the one that you want to test.
model:
  input: {}
  layers:
    - flatten
    - dense: {{units: 64, activation: relu}}
    - dropout: 0.25
    - dense: {{units: {}, {}}}

{}
preprocess: [{}]
task: {}
metric: {}

training:
  epochs: {}
  batch_size: 32
  optimizer: adam
  learning_rate: 0.001
  loss: {}

mutation:
  instances: 20
  # Without 'operators', every operator that applies is used, at a few values each.
  # operators:
  #   change_label: [5, 55]
  #   remove_bias: all
)",
      to_text(starter.input), starter.outputs, starter.output_options, starter.data,
      starter.preprocess, classifies ? "classification" : "regression",
      classifies ? "accuracy" : "rmse", starter.epochs,
      classifies ? "sparse_categorical_crossentropy" : "mean_squared_error");
}

std::string describe_set(const SetFiles& files, const std::optional<std::string>& label,
                         const Names& dropped, const Path& folder) {
  const auto name = [&](const Path& path) {
    return yaml_string(path.is_absolute() ? path : std::filesystem::proximate(path, folder));
  };
  if (files.labels) return fmt::format("{{x: {}, y: {}}}", name(files.inputs), name(*files.labels));
  if (!label) return name(files.inputs);
  Names quoted;
  for (const std::string& column : dropped) quoted.push_back(yaml_string(column));
  return fmt::format("{{path: {}, label: {}{}}}", name(files.inputs), yaml_string(*label),
                     quoted.empty() ? "" : ", drop: [" + join_words(quoted, ", ") + "]");
}

/// 0 if the labels look like measurements: fractions, negative, or using few of their numbers.
std::size_t count_classes(const std::vector<RawSet>& sets, bool known_to_be_classes) {
  const Array& first = sets[0].labels.values;
  if (is_one_hot(first)) return first.size() / first.rows();
  std::set<float> labels;
  for (const RawSet& set : sets) {
    const Array& values = set.labels.values;
    if (values.size() != values.rows() || !all_whole_numbers(values)) return 0;
    for (const float label : values.to_floats()) labels.insert(label);
  }
  if (*labels.begin() < 0 || *labels.rbegin() >= max_classes) return 0;
  const std::size_t classes = static_cast<std::size_t>(*labels.rbegin()) + 1;
  const bool plausible = labels.size() + 1 >= classes && classes * 5 <= first.rows();
  return known_to_be_classes || plausible || !sets[0].class_names.empty()
             ? std::max<std::size_t>(2, classes)
             : 0;
}

std::string choose_preprocessing(const Array& inputs) {
  return visit_dtype(inputs.dtype(), [&]<class T>(T /*zero*/) -> std::string {
    const auto least = static_cast<double>(std::ranges::min(inputs.values<T>()));
    const auto most = static_cast<double>(std::ranges::max(inputs.values<T>()));
    if (least >= -1 && most <= 1) return "";
    const bool images = least == 0 && (most == 255 || inputs.shape().size() > 2);
    return images ? fmt::format("{{divide: {}}}", most) : "standardize";
  });
}

/// A last layer that starts at the targets' centre and scale, which small steps would take long to
/// reach.
std::string scaled_to(const Array& labels) {
  const std::vector<float> floats = labels.to_floats();
  const std::vector<double> targets(floats.begin(), floats.end());
  return fmt::format(
      "bias_initializer: {{name: constant, value: {:.4g}}},\n"
      "              kernel_initializer: {{name: random_normal, stddev: {:.2g}}}",
      stats::mean(targets), stats::population_deviation(targets) / 8);
}

}  // namespace

StarterProject starter_project(const StarterRequest& request, const Path& folder) {
  Starter starter;
  const auto read_without = [&](const Names& dropped) {
    starter.data = fmt::format("data:\n  train: {}\n  test: {}\n",
                               describe_set(request.train, request.label, dropped, folder),
                               describe_set(request.test, request.label, dropped, folder));
    Names warnings;
    return read_sets(parse_yaml(starter.data, "the new project").at("data"), folder, warnings);
  };
  std::vector<RawSet> sets = read_without({});
  const Names ids = sets[0].columns_named_as_ids;
  if (!ids.empty() && ids.size() < sets[0].categorical.size()) sets = read_without(ids);
  const RawSet& train = sets[0];
  starter.input = sample_shapes(train)[0];
  starter.preprocess = choose_preprocessing(train.inputs[0].values);
  if (request.task != "regression") starter.classes = count_classes(sets, request.task.has_value());
  if (request.task == "classification" && starter.classes == 0) {
    throw InputError(
        "{}: class labels must be words, one-hot rows or whole numbers from 0, or a table's column "
        "that is listed under 'categories'",
        train.labels.source);
  }
  starter.outputs = starter.classes > 0 ? starter.classes
                                        : train.labels.values.size() / train.labels.values.rows();
  if (starter.classes == 0) starter.output_options = scaled_to(train.labels.values);
  starter.epochs = std::clamp<std::size_t>(20'000 / train.labels.values.rows(), 10, 100);
  const std::string text = render(starter);
  const Task task = make_project(parse_yaml(text, "the new project"), folder).subject.task;
  return {text, task.is_classification()
                    ? fmt::format("classification into {} classes", task.classes)
                    : "regression"};
}

std::string template_project() {
  return render({.data =
                     "# Each set is an npz file with the arrays x and y, or {x: FILE, y: FILE},\n"
                     "# or {path: table.csv, label: COLUMN}.\n"
                     "data:\n  train: train.npz\n  test: test.npz\n",
                 .input = {28, 28},
                 .preprocess = "{divide: 255}",
                 .classes = 10,
                 .outputs = 10});
}

}  // namespace deepassay
