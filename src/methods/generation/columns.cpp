#include "methods/generation/columns.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/folder.hpp"
#include "core/not_applicable.hpp"
#include "core/registry.hpp"
#include "data/sources/table_origin.hpp"
#include "formats/bytes.hpp"
#include "formats/table.hpp"
#include "methods/generation/sequences.hpp"

namespace deepassay::generation {
namespace {

/// A missing cell becomes NaN. Returns nothing if a cell is a word. The cells of a `csv` file may
/// have a decimal comma.
std::optional<std::vector<double>> as_numbers(const Csv* csv, const Names& cells) {
  std::vector<double> values;
  for (const std::string& cell : cells) {
    const double number =
        (csv != nullptr ? csv->number(cell) : parse_number(cell)).value_or(std::nan(""));
    if (!std::isfinite(number) && !is_missing(cell)) return std::nullopt;
    values.push_back(number);
  }
  return values;
}

Feature of_cells(const std::string& name, const Names& cells, const Csv* csv) {
  const std::string meaning = "a column of the table";
  if (std::optional<std::vector<double>> numbers = as_numbers(csv, cells))
    return feature_of_rows(name, meaning, std::move(*numbers));
  const std::set<std::string> different(cells.begin(), cells.end());
  Names levels(different.begin(), different.end());
  std::erase_if(levels, is_missing);
  std::ranges::stable_sort(levels, naturally_before);
  std::map<std::string, double> numbers;
  for (const std::string& level : levels) numbers.emplace(level, numbers.size());
  std::vector<double> values;
  values.reserve(cells.size());
  for (const std::string& cell : cells)
    values.push_back(is_missing(cell) ? std::nan("") : numbers.at(cell));
  return feature_of_rows(name, meaning, std::move(values), std::move(levels));
}

/// A constant column would give a map of one row, and one of names or texts a map of too many.
bool suits_a_map(const Names& cells, const Csv* csv) {
  std::set<std::string> different(cells.begin(), cells.end());
  std::erase_if(different, is_missing);
  return different.size() > 1 &&
         (different.size() <= ColumnFeatures::most_levels || as_numbers(csv, cells));
}

Feature of_many_labels(const Task& task, const Dataset& data) {
  const std::size_t width = data.target_width();
  const double unit = task.is_multilabel ? 1 : 1 / static_cast<double>(width);
  std::vector<double> values(data.rows());
  for (std::size_t i = 0; i < data.targets().size(); ++i) {
    if (const float label = data.targets()[i]; label > 0 && !task.masks.ignores(label))
      values[i / width] += unit;
  }
  return feature_of_rows("label",
                         task.is_multilabel ? "how many labels it has"
                                            : "the fraction of its mask that is not class 0",
                         std::move(values));
}

std::size_t elements_of(const Input& input) { return input.values.size() / input.values.rows(); }

}  // namespace

Feature feature_of_rows(std::string name, std::string meaning, std::vector<double> values,
                        Names levels) {
  const bool whole = std::ranges::all_of(
      values, [](double value) { return std::isnan(value) || value == std::trunc(value); });
  if (levels.size() > ColumnFeatures::most_levels) {
    throw NotApplicable("{} has {} different values that are not numbers, over a map's limit of {}",
                        quote(name), levels.size(), ColumnFeatures::most_levels);
  }
  return {std::move(name),
          {},
          std::move(meaning),
          [values = std::move(values)](const Genome& genome) { return values[genome.seed]; },
          whole,
          std::move(levels)};
}

ColumnFeatures::ColumnFeatures(const Project& project, std::size_t set, const Domain* domain)
    : project_(project), set_(set), domain_(domain), recorded_(recorded_columns(project, set)) {
  if (domain != nullptr) return;
  for (const auto& [name, meaning, values] : sequence_features(project, set))
    of_sequences_.push_back(feature_of_rows(name, meaning, values));
}

const Csv* ColumnFeatures::table() const {
  const std::shared_ptr<const TableOrigin>& origin = project_.stored_sets[set_].table;
  if (origin == nullptr) return nullptr;
  if (!table_) table_.emplace(origin->open());
  return &*table_;
}

Feature ColumnFeatures::of_table(std::size_t column) const {
  const Csv& csv = *table();
  const Names cells = cells_of(project_.stored_sets[set_], csv, column);
  const std::string name = csv.names().empty() || csv.names()[column].empty()
                               ? std::to_string(column)
                               : csv.names()[column];
  return of_cells(name, cells, &csv);
}

Feature ColumnFeatures::of_element(std::size_t element) const {
  const Input& input = project_.subject.sets[set_].data->inputs()[0];
  std::vector<double> values(input.rows());
  for (std::size_t row = 0; row < values.size(); ++row) {
    float value = 0;
    input.values.copy_as_float((input.stored_row(row) * elements_of(input)) + element, {&value, 1});
    values[row] = value;
  }
  Feature feature =
      feature_of_rows(fmt::format("x[{}]", element), "an element of the input", std::move(values));
  if (domain_ != nullptr)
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
  return feature_of_rows("label", task.is_classification() ? "the true class" : "the first target",
                         std::move(values), levels);
}

std::optional<Feature> ColumnFeatures::find(const std::string& name) const {
  if (const Csv* csv = table()) {
    if (const std::optional<std::size_t> column = csv->named_column(name)) return of_table(*column);
    if (parse_number(name)) return of_table(csv->find_column(name));
  }
  if (const RecordedColumn* column = find_named(recorded_, name))
    return of_cells(name, column->cells, nullptr);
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
  Names all = table() != nullptr ? table()->names() : names_of(recorded_);
  std::ranges::copy(names_of(of_sequences_), std::back_inserter(all));
  if (std::ranges::count(all, "label") == 0) all.emplace_back("label");
  all.emplace_back("x[0]");
  return all;
}

std::vector<Feature> ColumnFeatures::first_columns() const {
  std::vector<Feature> chosen;
  const Csv* csv = table();
  for (std::size_t column = 0; csv != nullptr && column < csv->width() && chosen.size() < 2;
       ++column) {
    // A column without a name is pandas' index.
    if (!csv->names().empty() && csv->names()[column].empty()) continue;
    const Names cells = cells_of(project_.stored_sets[set_], *csv, column);
    if (suits_a_map(cells, csv)) chosen.push_back(of_table(column));
  }
  for (const auto& [name, cells] : recorded_) {
    if (chosen.size() < 2 && suits_a_map(cells, nullptr))
      chosen.push_back(of_cells(name, cells, nullptr));
  }
  return chosen;
}

std::vector<Feature> ColumnFeatures::first_two() const {
  if (std::vector<Feature> columns = first_columns(); !columns.empty()) return columns;
  const Input& input = project_.subject.sets[set_].data->inputs()[0];
  const auto& presentation = project_.subject.presentation;
  if (presentation && presentation->series && domain_ == nullptr)
    return {of_sequences_.at(0), of_sequences_.at(1)};
  if (of_sequences_.empty() && elements_of(input) > 1) return {of_element(0), of_element(1)};
  const Feature first = of_sequences_.empty() ? of_element(0) : of_sequences_[0];
  if (project_.subject.task.classes > most_levels) return {first};
  return {first, of_label()};
}

}  // namespace deepassay::generation
