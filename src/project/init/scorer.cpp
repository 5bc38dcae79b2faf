#include "project/init/scorer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "formats/yaml.hpp"
#include "project/sets/label_check.hpp"
#include "project/sets/split.hpp"
#include "stats/describe.hpp"

namespace deepassay::starter {
namespace {

bool is_fitted(const Names& scaling) {
  return !scaling.empty() && scaling[0] != "{standardize: image}" &&
         (scaling[0] == "min_max" || scaling[0].find("standardize") != std::string::npos);
}

/// Large images are scored on fewer rows, as each is tried in up to 27 ways.
std::size_t rows_to_score(const Dataset& train) {
  constexpr std::size_t large_sample = 20'000;
  return std::min<std::size_t>(train.rows(),
                               train.inputs()[0].sample_size() > large_sample ? 128 : 400);
}

/// Copies the input's own rows, so that the whole file is not hashed for each preparation.
Input picked_rows(Input input) {
  if (!input.picked.empty()) input.values = input.values.select(std::exchange(input.picked, {}));
  return input;
}

/// Returns each row's Task::error() for a model that gives every label its commoner value, or every
/// pixel the largest class.
Costs errors_of_commonest(const Task& task, const DataView& view) {
  std::vector<float> output(task.outputs, task.threshold);
  if (task.is_multilabel) {
    for (std::size_t i = 0; i < view.targets.size(); ++i)
      output[i % task.outputs] += view.targets[i] - 0.5F;
  } else {
    const std::vector<std::size_t> areas = class_areas(task.masks, view.targets);
    const auto largest = static_cast<std::size_t>(std::ranges::max_element(areas) - areas.begin());
    for (std::size_t pixel = 0; pixel < task.masks.pixels() && largest > 0; ++pixel)
      output[task.score_index(pixel, std::min(largest, task.channels() - 1))] += 1;
  }
  Costs errors(view.size());
  for (std::size_t row = 0; row < view.size(); ++row)
    errors[row] = task.error(output, view.target(row));
  return errors;
}

std::string order_name(Names order) {
  if (order.size() > 6) {
    order.resize(5);
    order.emplace_back("...");
  }
  return "[" + join_words(order, ", ") + "]";
}

}  // namespace

PreparationScorer::PreparationScorer(const StarterRequest& request, const Project& project,
                                     const ProjectDraft& draft, const Path& folder)
    : project_(project), folder_(folder), task_(project.subject.task) {
  const Subject& subject = project.subject;
  const RawSet& train = project.stored_sets[Subject::train_index];
  const std::vector<std::size_t> rows = stratified_rows(train, rows_to_score(*subject.train()), 0);
  view_ = DataView::of(subject.train()).select(rows);
  readings = usual_readings(request, project, draft, rows, folder);
  for (const GraphInput& input : subject.graph.inputs) {
    std::vector<Names>& own = scalings.emplace_back(usual_scalings(project, scalings.size()));
    // Without a training set, the statistics are written out, which suits only a table.
    if (train.stands_in && (input.shape.size() != 1 || input.shape[0] > 200))
      std::erase_if(own, is_fitted);
  }
  for (DataReading& reading : readings.ways) reading.whole.stands_in = false;
  if (task_.is_regression()) labels = usual_target_scalings(subject);
  if (task_.is_multilabel || task_.is_segmentation()) labels.emplace_back().name = "none";
  if (!task_.is_classification()) return;
  // Keras' flow_from_dataframe needs a table's labels as strings, and then sorts those.
  if (task_.class_names.empty() && task_.classes > 10 && train.table && !train.stands_in &&
      !request.id_order && train.labels.values.size() == train.rows()) {
    while (task_.class_names.size() < task_.classes)
      task_.class_names.push_back(std::to_string(task_.class_names.size()));
  }
  labels = {{.name = task_.class_names.empty() ? "[0, 1]" : order_name(task_.class_names),
             .classes = task_.class_names}};
  if (is_logit_in_doubt(project))
    labels.push_back({.name = "none, as in a regression", .estimates = true});
}

void PreparationScorer::add_class_orders(const Preparation& way) {
  if (!task_.is_classification()) return;
  for (const Names& order : other_class_orders(task_, outputs(way), view_.targets)) {
    if (std::ranges::count(labels, order, &LabelReading::classes) == 0)
      labels.push_back({.name = order_name(order), .classes = order});
  }
}

Pipeline PreparationScorer::pipeline(const Preparation& way, std::size_t input) const {
  const DataReading& reading = readings.ways[way.reading];
  Names all = reading.steps[input];
  std::ranges::copy(scalings[input][way.scalings[input]], std::back_inserter(all));
  const Setting listed = parse_yaml("[" + join_words(all, ", ") + "]", "steps");
  return Pipeline::of(&listed, reading.whole, input, folder_);
}

bool PreparationScorer::uses_statistics(const Preparation& way) const {
  for (std::size_t input = 0; input < scalings.size(); ++input) {
    if (is_fitted(scalings[input][way.scalings[input]])) return true;
  }
  return labels[way.labels].name == "standardized" || labels[way.labels].name == "min-max";
}

Names PreparationScorer::steps(const Preparation& way, std::size_t input) const {
  Names all = readings.ways[way.reading].steps[input];
  const Names& scaling = scalings[input][way.scalings[input]];
  if (project_.subject.has_training_set || !is_fitted(scaling)) {
    all.insert(all.end(), scaling.begin(), scaling.end());
    return all;
  }
  const std::vector<PreprocessStep> fitted = pipeline(way, input).steps;
  all.push_back(fmt::format("{{subtract: [{}]}}", fmt::join(fitted.end()[-2].operands, ", ")));
  all.push_back(fmt::format("{{divide: [{}]}}", fmt::join(fitted.back().operands, ", ")));
  return all;
}

const std::vector<float>& PreparationScorer::outputs(const Preparation& way) {
  const auto [found, is_new] = outputs_.try_emplace({way.reading, way.scalings});
  if (!is_new) return found->second;
  std::vector<Input> inputs;
  inputs.reserve(way.scalings.size());
  for (std::size_t input = 0; input < way.scalings.size(); ++input)
    inputs.push_back(
        picked_rows(pipeline(way, input).apply(readings.ways[way.reading].sample, input)));
  found->second = file_outputs(
      project_.subject, DataView::of(std::make_shared<Dataset>(std::move(inputs), view_.targets)));
  return found->second;
}

PreparationScorer::OutputsAndTargets PreparationScorer::answers(const Preparation& way) {
  const LabelReading& reading = labels[way.labels];
  OutputsAndTargets given{outputs(way), view_.targets};
  if (reading.estimates)
    given.outputs = as_estimates(given.outputs, project_.stored_sets[0].class_labels);
  if (!reading.classes.empty())
    given.targets = in_class_order(reading.classes, task_, given.targets);
  for (std::size_t at = 0; !reading.scale.empty() && at < given.outputs.size(); ++at) {
    given.outputs[at] =
        static_cast<float>((given.outputs[at] * reading.scale[at % reading.scale.size()]) +
                           reading.shift[at % reading.shift.size()]);
  }
  return given;
}

Costs PreparationScorer::costs(const Preparation& way) {
  const OutputsAndTargets given = answers(way);
  if (task_.is_classification()) return classification_costs(given.outputs, given.targets);
  if (!task_.is_regression()) return {given.outputs.begin(), given.outputs.end()};
  // The errors are capped, so that a few wild outputs do not hide a difference in their own spread.
  const double most = 10 * stats::mean(costs_of_guessing());
  Costs errors(rows());
  for (std::size_t at = 0; at < given.outputs.size(); ++at)
    errors[at / task_.outputs] += std::abs(given.outputs[at] - given.targets[at]);
  for (double& error : errors) error = std::fmin(error, most);
  return errors;
}

Costs PreparationScorer::mistakes(const Preparation& way) {
  const OutputsAndTargets given = answers(way);
  Costs wrong;
  for (const std::size_t predicted : predicted_classes(given.outputs, task_.classes))
    wrong.push_back(static_cast<float>(predicted) == given.targets[wrong.size()] ? 0 : 1);
  return wrong;
}

bool PreparationScorer::beats_guessing(const Preparation& way) {
  if (is_clearly_lower(costs(way), costs_of_guessing())) return true;
  if (!task_.is_classification()) return false;
  const std::vector<float>& targets = view_.targets;
  const float commonest = std::ranges::max(
      targets, {}, [&](float label) { return std::ranges::count(targets, label); });
  Costs guessed;
  for (const float label : targets) guessed.push_back(label == commonest ? 0 : 1);
  return is_clearly_lower(mistakes(way), guessed);
}

Costs PreparationScorer::costs_of_guessing() const {
  if (task_.is_classification()) return deepassay::costs_of_guessing(view_.targets, task_.classes);
  if (!task_.is_regression()) return errors_of_commonest(task_, view_);
  Costs errors(rows());
  for (std::size_t output = 0; output < task_.outputs; ++output) {
    std::vector<double> targets;
    targets.reserve(rows());
    for (std::size_t row = 0; row < rows(); ++row) targets.push_back(view_.target(row)[output]);
    const double median = stats::quantile(targets, 0.5);
    for (std::size_t row = 0; row < rows(); ++row) errors[row] += std::abs(targets[row] - median);
  }
  return errors;
}

double PreparationScorer::metric(const Preparation& way) {
  if (task_.is_multilabel || task_.is_segmentation()) return stats::mean(costs(way));
  OutputsAndTargets given = answers(way);
  Task task = task_;
  if (task.is_classification()) task.outputs = task.classes;
  return Metric{task.is_classification() ? "accuracy" : "rmse"}.of(
      task, given.targets,
      Outcomes::of(task, std::move(given.outputs), std::vector<float>(rows())));
}

}  // namespace deepassay::starter
