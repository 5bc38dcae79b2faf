#include "project/sets/labels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/outcomes.hpp"
#include "formats/bytes.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

/// Returns nothing unless every name is a number.
std::vector<float> as_numbers(const Names& names) {
  std::vector<float> numbers;
  for (const std::string& name : names) {
    const std::optional<double> number = parse_number(name);
    if (!number || !std::isfinite(*number)) return {};
    numbers.push_back(static_cast<float>(*number));
  }
  return numbers;
}

bool are_indices(const std::set<float>& labels, std::size_t classes) {
  return labels.empty() || (*labels.begin() >= 0 && *labels.rbegin() < static_cast<float>(classes));
}

/// Returns the labels that occur in the sets whose labels are numbers.
std::set<float> all_labels(const std::vector<RawSet>& sets) {
  std::set<float> labels;
  for (const RawSet& set : sets) {
    if (set.class_names.empty()) labels.merge(whole_labels(set.labels.values));
  }
  return labels;
}

/// Renumbers the set's labels as indices of `names`. Returns a class that those lack, if any.
std::optional<std::string> reorder_classes(const Names& names, RawSet& set) {
  std::map<std::string_view, float> indices;
  for (const std::string& name : names) indices.emplace(name, static_cast<float>(indices.size()));
  std::vector<float> labels = set.labels.values.to_floats();
  const Task own{.class_names = set.class_names};
  for (float& label : labels) {
    std::string name = own.class_name(static_cast<std::size_t>(label));
    const auto found = indices.find(name);
    if (found == indices.end()) return name;
    label = found->second;
  }
  set.labels.values = Array(set.labels.values.shape(), std::move(labels));
  set.class_names = names;
  return std::nullopt;
}

/// Gives each class of the set the number at its index as a label.
void relabel_as(const std::vector<float>& numbers, RawSet& set) {
  std::vector<float> labels = set.labels.values.to_floats();
  for (float& label : labels) label = numbers.at(static_cast<std::size_t>(label));
  set.labels.values = Array(set.labels.values.shape(), std::move(labels));
}

}  // namespace

std::set<float> whole_labels(const Array& labels) {
  if (labels.size() != labels.rows() || !all_whole_numbers(labels)) return {};
  const std::vector<float> values = labels.to_floats();
  return {values.begin(), values.end()};
}

std::size_t count_classes(const std::set<float>& labels) {
  if (labels.size() == 2 || labels.empty()) return 2;
  const float least = *labels.begin();
  const float most = std::min(*labels.rbegin(), static_cast<float>(max_classes));
  if (least < 0 || (least == 1 && most == static_cast<float>(labels.size())))
    return std::max<std::size_t>(2, labels.size());
  return std::max<std::size_t>(2, static_cast<std::size_t>(most) + 1);
}

void refuse_multi_label(const RawSet& set) {
  const Array& labels = set.labels.values;
  if (labels.size() == labels.rows()) return;
  const std::vector<float> values = labels.to_floats();
  if (std::ranges::count(values, -1.0F) == 0 || std::ranges::count(values, 1.0F) == 0 ||
      !std::ranges::all_of(values, [](float value) { return std::abs(value) == 1; }))
    return;
  set.fail(
      "{} looks like multi-label targets: {} columns of -1 and 1. Write them as 0 and 1, or set "
      "'task: regression' to have the outputs judged as numbers",
      set.labels.source, labels.size() / labels.rows());
}

bool are_numbers_out_of_order(const Names& names) {
  return !std::ranges::is_sorted(as_numbers(names));
}

void read_names_as_numbers(std::vector<RawSet>& sets) {
  if (!sets[0].class_names.empty()) return;
  const std::set<float> known = whole_labels(sets[0].labels.values);
  for (RawSet& set : sets) {
    const std::vector<float> numbers = as_numbers(set.class_names);
    if (numbers.empty() ||
        !std::ranges::all_of(numbers, [&](float number) { return known.contains(number); }))
      continue;
    relabel_as(numbers, set);
    set.class_names.clear();
  }
}

void name_classes(const Setting& classes, std::vector<RawSet>& sets) {
  const Names names = classes.texts();
  if (std::set(names.begin(), names.end()).size() != names.size())
    classes.fail("it names a class twice");
  const std::vector<float> numbers = as_numbers(names);
  const auto is_listed = [&](float label) { return std::ranges::count(numbers, label) > 0; };
  const bool by_value = !are_indices(all_labels(sets), names.size()) &&
                        sets[0].class_names.empty() &&
                        std::ranges::all_of(whole_labels(sets[0].labels.values), is_listed);
  for (RawSet& set : sets) {
    if (!set.class_names.empty()) {
      if (const std::optional<std::string> lacking = reorder_classes(names, set))
        classes.fail("it lacks {}, a class of the set {}", quote(*lacking), quote(set.name));
    } else if (by_value) {
      set.class_labels = numbers;
    }
    set.class_names = names;
    set.has_own_words = false;
  }
}

void follow_training_classes(std::vector<RawSet>& sets) {
  const Names& names = sets[0].class_names;
  for (RawSet& set : std::span(sets).subspan(1)) {
    if (set.class_names.empty() || set.class_names == names) continue;
    if (names.empty() && set.has_own_words) {
      set.fail(
          "its labels are words, but the training set's are numbers; list the words under "
          "'classes', in the order of those numbers");
    }
    // Beside numbers, the folders' names say nothing, and they keep their order.
    if (names.empty()) continue;
    const std::optional<std::string> lacking = reorder_classes(names, set);
    if (!lacking) continue;
    const std::vector<float> numbers = as_numbers(set.class_names);
    if (numbers.empty() || !as_numbers(names).empty() ||
        !are_indices({numbers.begin(), numbers.end()}, names.size()))
      set.fail("the training set lacks this label: {}", unknown_name("label", *lacking, names));
    relabel_as(numbers, set);
    set.class_names = names;
  }
}

void require_all_words(const RawSet& train, const Task& task) {
  if (!train.stands_in || !train.has_own_words || train.class_names.size() >= task.classes) return;
  train.fail(
      "its labels name {} of the model's {} classes, which leaves open which outputs they are; "
      "list all under 'classes', in the order of the model's outputs",
      train.class_names.size(), task.classes);
}

void number_classes(std::vector<RawSet>& sets, Task& task) {
  if (!task.is_classification() || !task.class_names.empty() ||
      are_indices(whole_labels(sets[0].labels.values), task.classes))
    return;
  const std::set<float> found = all_labels(sets);
  std::vector<float> labels(found.begin(), found.end());
  // A small set may lack some of the classes from 1 to the last.
  if (labels.front() >= 1 && labels.back() == static_cast<float>(task.classes)) {
    labels.resize(task.classes);
    std::iota(labels.begin(), labels.end(), 1.0F);
  }
  if (labels.size() != task.classes) return;
  for (const float label : labels) task.class_names.push_back(fmt::format("{:.0f}", label + 0.0F));
  for (RawSet& set : sets) {
    if (set.class_names.empty()) set.class_labels = labels;
  }
}

}  // namespace deepassay
