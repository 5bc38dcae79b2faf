#include "project/sets/label_check.hpp"

#include <algorithm>

#include "formats/yaml.hpp"
#include "project/sets/file_fit.hpp"
#include "project/sets/labels.hpp"
#include "project/sets/split.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {

bool is_class_order_in_doubt(const Project& project) {
  const Task& task = project.subject.task;
  if (!project.imported || project.file.find("classes") != nullptr || task.class_names.empty())
    return false;
  return !project.stored_sets[0].class_labels.empty() || task.class_names.size() < task.classes ||
         are_numbers_out_of_order(task.class_names);
}

bool is_logit_in_doubt(const Project& project) {
  const Subject& subject = project.subject;
  return project.imported && !project.imported->training.loss &&
         project.file.find("task") == nullptr && project.file.find("metric") == nullptr &&
         project.section("training").find("loss") == nullptr && subject.task.is_classification() &&
         subject.task.outputs == 1 && final_function(subject.graph) == "linear" &&
         project.stored_sets[0].class_names.empty();
}

void check_labels_against_file(const Project& project) {
  if (!is_class_order_in_doubt(project) && !is_logit_in_doubt(project)) return;
  const Task& task = project.subject.task;
  const RawSet& train = project.stored_sets[0];
  const DataView view =
      DataView::of(project.subject.train())
          .select(stratified_rows(train, std::min<std::size_t>(train.rows(), 200), 0));
  const std::vector<float> logits = file_outputs(project.subject, view);
  const Costs guessing = costs_of_guessing(view.targets, task.classes);
  Costs best = classification_costs(logits, view.targets);
  std::string problem;
  const auto fits_better = [&](const Costs& costs) {
    if (!is_clearly_lower(costs, best) || !is_clearly_lower(costs, guessing)) return false;
    best = costs;
    return true;
  };
  if (is_logit_in_doubt(project) &&
      fits_better(classification_costs(as_estimates(logits, train.class_labels), view.targets)))
    problem =
        "its output seems to estimate the label, and not to be a logit; set 'task: regression'";
  for (Names order : other_class_orders(task, logits, view.targets)) {
    if (!fits_better(classification_costs(logits, in_class_order(order, task, view.targets))))
      continue;
    std::ranges::transform(order, order.begin(), yaml_string);
    problem = fmt::format(
        "it scores clearly better with its classes in another order than the data's; list them in "
        "the order of its outputs, which seems to be 'classes: [{}]'",
        printable(join_words(order, ", ")));
  }
  if (!problem.empty()) project.file.at("model").fail("{}", problem);
}

}  // namespace deepassay
