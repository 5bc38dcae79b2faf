// Faults in the training data.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"
#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

OperatorValue read_deleted_percent(const Setting& setting) {
  if (setting.number() >= 100)
    setting.fail("deleting 100% leaves nothing to train on; use at most 99");
  return read_percent(setting);
}

ValueGrid percent_grid(const OperatorContext& /*context*/) {
  return {.full = {5, 15, 25, 35, 45, 55, 65, 75, 85, 95}, .modest = {5, 25, 55, 95}};
}

SearchRange percent_range(const OperatorContext& /*context*/) { return {0, 100, 5, 2}; }

std::size_t percent_of(const OperatorChoice& choice, std::size_t count) {
  // The nudge keeps a product that is whole on paper, such as 4.35% of 2000, from rounding down.
  return static_cast<std::size_t>((static_cast<double>(count) * choice.number() / 100) + 1e-9);
}

/// The largest group comes first, and groups of equal size keep their order.
std::vector<std::size_t> groups_by_size(const OperatorContext& context) {
  std::vector<std::size_t> groups = index_range(0, context.group_sizes.size());
  std::ranges::stable_sort(groups, std::greater<>(),
                           [&](std::size_t group) { return context.group_sizes[group]; });
  return groups;
}

bool has_many_labels(const OperatorContext& context) { return !context.grouping.holders.empty(); }

/// A label, or a class of pixels, is small if fewer samples have it than have the average one.
bool is_small(const OperatorContext& context, std::size_t group) {
  const std::size_t size = context.group_sizes[group];
  if (!has_many_labels(context))
    return size > 0 && size * context.group_sizes.size() < context.rows.size();
  const std::vector<std::size_t>& holders = context.grouping.holders;
  const std::size_t present =
      holders.size() - static_cast<std::size_t>(std::ranges::count(holders, 0));
  return size > 0 && group < holders.size() &&
         holders[group] * present < std::reduce(holders.begin(), holders.end());
}

/// Returns the labels that occur, commonest first. The classes of masks go by their area, but the
/// largest comes last, since it is usually the background.
std::vector<std::size_t> main_labels(const OperatorContext& context) {
  const Task& task = context.subject.task;
  const std::vector<std::size_t> sizes =
      task.is_multilabel ? context.grouping.holders : class_areas(task.masks, context.rows.targets);
  std::vector<std::size_t> labels = index_range(0, sizes.size());
  std::erase_if(labels, [&](std::size_t label) { return sizes[label] == 0; });
  std::ranges::stable_sort(labels, std::greater<>(),
                           [&](std::size_t label) { return sizes[label]; });
  if (task.is_segmentation() && !labels.empty()) std::ranges::rotate(labels, labels.begin() + 1);
  return labels;
}

MutantChange replace_label(const OperatorChoice& choice, bool copies) {
  const OperatorContext& context = choice.context;
  const Task& task = context.subject.task;
  const std::vector<std::size_t> labels = main_labels(context);
  ReplaceLabel edit{.grouping = context.grouping,
                    .label = labels.at(0),
                    .count = percent_of(choice, context.grouping.holders[labels.at(0)]),
                    .copies = copies};
  if (copies) edit.replacement = labels.at(1);
  std::string other = task.is_multilabel ? "another label" : "another class";
  if (copies) other = context.grouping.describe(labels.at(1), task);
  return {{edit},
          fmt::format("{}% of the training {} with {} {} {} in its place", choice.number(),
                      task.is_multilabel ? "samples" : "masks",
                      context.grouping.describe(edit.label, task),
                      copies ? "appear again with" : "have", other)};
}

MutantChange change_label(const OperatorChoice& choice) {
  const OperatorContext& context = choice.context;
  const Task& task = context.subject.task;
  if (has_many_labels(context)) return replace_label(choice, false);
  if (context.grouping.classes == 0) {
    const std::vector<double> targets(context.rows.targets.begin(), context.rows.targets.end());
    return {{NoiseTargets{stats::population_deviation(targets) * choice.number() / 100}},
            fmt::format("every training target carries noise of {}% of the targets' spread",
                        choice.number())};
  }
  const std::size_t largest = groups_by_size(context)[0];
  return {
      {Relabel{context.grouping.classes, largest, percent_of(choice, context.group_sizes[largest]),
               task.levels}},
      fmt::format("{}% of the labels {} {} are wrong", choice.number(),
                  task.levels.empty() ? "of" : "with", context.grouping.describe(largest, task))};
}

MutantChange delete_training_data(const OperatorChoice& choice) {
  DropRows edit{choice.context.grouping};
  for (const std::size_t size : choice.context.group_sizes) {
    edit.counts.push_back(std::min(percent_of(choice, size), std::max<std::size_t>(size, 1) - 1));
  }
  return {{edit}, fmt::format("{}% of the training data is missing", choice.number())};
}

MutantChange unbalance_train_data(const OperatorChoice& choice) {
  const OperatorContext& context = choice.context;
  const Task& task = context.subject.task;
  DropRows edit{context.grouping};
  Names small;
  for (const std::size_t size : context.group_sizes) {
    const std::size_t group = edit.counts.size();
    if (is_small(context, group)) small.push_back(context.grouping.describe(group, task));
    edit.counts.push_back(is_small(context, group) ? percent_of(choice, size) : 0);
  }
  const char* const classes = task.is_multilabel ? "labels" : "classes";
  const std::string which = small.size() <= 2
                                ? join_words(small, " or ")
                                : fmt::format("the {} rarer {}", small.size(),
                                              task.is_regression() ? "target ranges" : classes);
  return {{edit},
          fmt::format("{}% of the training samples {} {} are missing", choice.number(),
                      task.is_classification() ? "of" : "with", which)};
}

MutantChange add_noise(const OperatorChoice& choice) {
  const OperatorContext& context = choice.context;
  return {
      {NoiseInputs{percent_of(choice, context.rows.size()), choice.number() / 100,
                   context.column_deviations}},
      fmt::format("{0}% of the training inputs carry noise of {0}% of {1} spread", choice.number(),
                  context.column_deviations.empty() ? "their" : "each numeric column's")};
}

MutantChange make_output_classes_overlap(const OperatorChoice& choice) {
  const OperatorContext& context = choice.context;
  const Task& task = context.subject.task;
  if (has_many_labels(context)) return replace_label(choice, true);
  const std::vector<std::size_t> groups = groups_by_size(context);
  return {{CopyRows{context.grouping, groups[0], groups[1],
                    percent_of(choice, context.group_sizes[groups[0]])}},
          fmt::format("{}% of the training samples {} {} appear again {} {}", choice.number(),
                      task.is_classification() ? "of" : "with",
                      context.grouping.describe(groups[0], task),
                      task.is_classification() ? "as" : "with",
                      context.grouping.describe(groups[1], task))};
}

std::string needs_small_group(const OperatorContext& context) {
  std::size_t rows = 0;
  for (std::size_t group = 0; group < context.group_sizes.size(); ++group)
    rows += is_small(context, group) ? context.group_sizes[group] : 0;
  if (!has_many_labels(context))
    return rows > 0 ? "" : "no class is smaller than the mean class size";
  const char* const noun = context.grouping.has_masks ? "class" : "label";
  if (rows == 0) return fmt::format("no {} is in fewer samples than the others", noun);
  // Dropping from nearly all samples would only repeat delete_training_data.
  return rows * 10 > context.rows.size() * 9
             ? fmt::format("nearly every sample has a rarer {}", noun)
             : "";
}

std::string needs_numeric_input(const OperatorContext& context) {
  const std::vector<float>& columns = context.column_deviations;
  if (context.subject.train()->inputs()[0].holds_only_ids())
    return "the first input holds only ids";
  if (columns.empty() || std::ranges::max(columns) > 0) return "";
  return "every input column is an id, a category or constant";
}

std::string needs_label(const OperatorContext& context) {
  return has_many_labels(context) && main_labels(context).empty() ? "no training sample has a label"
                                                                  : "";
}

std::string needs_two_groups(const OperatorContext& context) {
  if (has_many_labels(context))
    return main_labels(context).size() > 1 ? "" : "the training samples have fewer than two labels";
  if (context.group_sizes[groups_by_size(context)[1]] > 0) return "";
  return "all training samples fall in one class or target range";
}

}  // namespace

std::vector<Operator> data_operators() {
  std::vector<Operator> family{
      {.name = "change_label",
       .code = "TCL",
       .meaning = "p% of the largest class get another label; for regression, all targets get "
                  "noise of p% of "
                  "their deviation",
       .change = change_label,
       .obstacle = needs_label},
      {.name = "delete_training_data",
       .code = "TRD",
       .meaning = "Drops p% of each class",
       .change = delete_training_data,
       .read_value = read_deleted_percent,
       .range = [](const OperatorContext&) { return SearchRange{0, 99, 5, 2}; }},
      {.name = "unbalance_train_data",
       .code = "TUD",
       .meaning = "Drops p% of each class that is smaller than the mean",
       .change = unbalance_train_data,
       .obstacle = needs_small_group},
      {.name = "add_noise",
       .code = "TAN",
       .meaning = "p% of the samples get noise of p% of their deviation, on the first input",
       .change = add_noise,
       .obstacle = needs_numeric_input},
      {.name = "make_output_classes_overlap",
       .code = "TCO",
       .meaning = "Adds copies of p% of the largest class, labelled as the second largest",
       .change = make_output_classes_overlap,
       .obstacle = needs_two_groups},
  };
  for (Operator& member : family) {
    if (member.read_value == nullptr) member.read_value = read_percent;
    if (member.range == nullptr) member.range = percent_range;
    member.grid = percent_grid;
    member.unit = "%";
    member.damages_data = true;
  }
  return family;
}

}  // namespace deepassay::mutation
