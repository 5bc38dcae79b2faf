#include "methods/generation/columns.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "methods/generation/sequences.hpp"

namespace deepassay::generation {
namespace {

Feature of_many_labels(const Task& task, const Dataset& data) {
  const std::size_t width = data.target_width();
  const double unit = task.is_multilabel ? 1 : 1 / static_cast<double>(width);
  std::vector<double> values(data.rows());
  for (std::size_t i = 0; i < data.targets().size(); ++i) {
    if (const float label = data.targets()[i]; label > 0 && !task.masks.ignores(label))
      values[i / width] += unit;
  }
  Feature feature =
      feature_of_rows("label",
                      task.is_multilabel ? "how many labels it has"
                                         : "the fraction of its mask that is not class 0",
                      std::move(values));
  feature.words = task.is_multilabel ? "the number of labels" : "the mask's fraction of foreground";
  return feature;
}

std::size_t elements_of(const Input& input) { return input.values.size() / input.values.rows(); }

}  // namespace

ColumnFeatures::ColumnFeatures(const Project& project, std::size_t set, const Domain* domain)
    : project_(project), set_(set), domain_(domain) {
  if (domain != nullptr) return;
  for (const auto& [name, words, meaning, values] : sequence_features(project, set))
    of_sequences_.emplace_back(feature_of_rows(name, meaning, values)).words = words;
  if (!series_layout(project.subject, set)) return;
  std::vector<double> places(project.subject.sets[set].data->rows());
  std::iota(places.begin(), places.end(), 0);
  Feature time = feature_of_rows("time", "the window's row of the set", std::move(places));
  time.is_time = true;
  of_sequences_.push_back(std::move(time).called("the time, as a row of the set,"));
}

const std::vector<TableFeature>& ColumnFeatures::table() const {
  if (!table_) table_ = table_features(project_, set_);
  return *table_;
}

Feature ColumnFeatures::of_element(std::size_t element, std::size_t input_index) const {
  const Input& input = project_.subject.sets[set_].data->inputs()[input_index];
  const std::size_t width = elements_of(input);
  std::vector<double> values(input.rows());
  for (std::size_t row = 0; row < values.size(); ++row) {
    float value = 0;
    input.values.copy_as_float((input.stored_row(row) * width) + element, {&value, 1});
    values[row] = value;
  }
  const std::string array = input_index == 0 ? "x" : fmt::format("x{}", input_index);
  Feature feature = feature_of_rows(fmt::format("{}[{}]", array, element),
                                    "an element of the input", std::move(values));
  feature.words = fmt::format("column {} of {}", element, input_index == 0 ? "the input" : array);
  if (domain_ != nullptr && input_index == 0)
    feature.measure = [domain = domain_, element](const Genome& genome) {
      return domain->sample(genome)[element];
    };
  return feature;
}

Feature ColumnFeatures::of_label() const {
  const Task& task = project_.subject.task;
  if (task.is_multilabel || task.is_segmentation())
    return of_many_labels(task, *project_.subject.sets[set_].data);
  const std::vector<float> labels = task.is_classification()
                                        ? project_.subject.sets[set_].data->targets()
                                        : project_.stored_sets[set_].labels.values.to_floats();
  std::vector<double> values(project_.stored_sets[set_].rows());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = labels[row * task.target_width()];
  Names levels;
  while (levels.size() < task.classes) levels.push_back(task.class_name(levels.size()));
  Feature feature =
      feature_of_rows("label", task.is_classification() ? "the true class" : "the first target",
                      std::move(values), levels);
  feature.words = task.is_classification() ? "the class" : "the target";
  return feature;
}

std::optional<Feature> ColumnFeatures::find(const std::string& name) const {
  const std::vector<TableFeature>& columns = table();
  const auto name_of = [](const TableFeature& column) { return column.feature.name; };
  const auto lower_name_of = [&](const TableFeature& column) { return to_lower(name_of(column)); };
  if (const auto found = std::ranges::find(columns, name, name_of); found != columns.end())
    return found->feature;
  if (std::ranges::count(columns, to_lower(name), lower_name_of) == 1)
    return std::ranges::find(columns, to_lower(name), lower_name_of)->feature;
  if (const std::optional<double> index = parse_number(name);
      index && project_.stored_sets[set_].table != nullptr) {
    const auto width = static_cast<double>(columns.size());
    if (*index != std::trunc(*index) || *index < -width || *index >= width)
      throw InputError("there is no column {}: the columns are 0 to {}", name, columns.size() - 1);
    return columns[static_cast<std::size_t>(*index < 0 ? *index + width : *index)].feature;
  }
  if (const Feature* feature = find_named(of_sequences_, name)) return *feature;
  if (to_lower(name) == "label") return of_label();
  const bool is_bracketed = name.starts_with("x[") && name.ends_with(']');
  const std::optional<double> element =
      parse_number(is_bracketed ? name.substr(2, name.size() - 3) : name);
  if (!element) return std::nullopt;
  const std::size_t elements = elements_of(project_.subject.sets[set_].data->inputs()[0]);
  if (*element >= 0 && *element < static_cast<double>(elements) && *element == std::trunc(*element))
    return of_element(static_cast<std::size_t>(*element));
  throw InputError("{} is out of range: the elements are x[0] to x[{}]", quote(name), elements - 1);
}

Names ColumnFeatures::names() const {
  Names all;
  for (const TableFeature& column : table()) all.push_back(column.feature.name);
  std::ranges::copy(names_of(of_sequences_), std::back_inserter(all));
  if (std::ranges::count(all, "label") == 0) all.emplace_back("label");
  all.emplace_back("x[0]");
  return all;
}

std::vector<Feature> ColumnFeatures::first_two() const {
  std::vector<Feature> columns;
  for (const TableFeature& column : table()) {
    if (columns.size() < 2 && column.is_telling && column.feature.levels.size() <= most_levels)
      columns.push_back(column.feature);
  }
  if (!columns.empty()) return columns;
  const Input& input = project_.subject.sets[set_].data->inputs()[0];
  if (series_layout(project_.subject, set_) && domain_ == nullptr)
    return {of_sequences_.at(0), of_sequences_.at(1)};
  if (of_sequences_.empty() && elements_of(input) > 1) return {of_element(0), of_element(1)};
  const Feature first = of_sequences_.empty() ? of_element(0) : of_sequences_[0];
  if (project_.subject.task.classes > most_levels) return {first};
  return {first, of_label()};
}

}  // namespace deepassay::generation
