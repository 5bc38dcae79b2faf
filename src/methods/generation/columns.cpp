#include "methods/generation/columns.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/folder.hpp"
#include "core/not_applicable.hpp"
#include "data/sources/table_origin.hpp"
#include "formats/bytes.hpp"
#include "formats/table.hpp"
#include "project/project.hpp"

namespace deepassay::generation {
namespace {

Feature of_values(std::string name, std::string meaning, std::vector<double> values,
                  Names levels = {}) {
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

/// A missing cell becomes NaN. Returns nothing if a cell is a word.
std::optional<std::vector<double>> as_numbers(const Csv& csv, const Names& cells) {
  std::vector<double> values;
  for (const std::string& cell : cells) {
    const double number = csv.number(cell).value_or(std::nan(""));
    if (!std::isfinite(number) && !is_missing(cell)) return std::nullopt;
    values.push_back(number);
  }
  return values;
}

std::size_t elements_of(const Input& input) { return input.values.size() / input.values.rows(); }

}  // namespace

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
  const std::string meaning = "a column of the table";
  if (std::optional<std::vector<double>> numbers = as_numbers(csv, cells))
    return of_values(name, meaning, std::move(*numbers));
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
  return of_values(name, meaning, std::move(values), std::move(levels));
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
      of_values(fmt::format("x[{}]", element), "an element of the input", std::move(values));
  if (domain_ != nullptr)
    feature.measure = [domain = domain_, element](const Genome& genome) {
      return domain->sample(genome)[element];
    };
  return feature;
}

Feature ColumnFeatures::of_label() const {
  const Task& task = project_.subject.task;
  const std::vector<float> labels = task.is_classification()
                                        ? project_.subject.sets[set_].data->targets()
                                        : project_.stored_sets[set_].labels.values.to_floats();
  std::vector<double> values(project_.stored_sets[set_].rows());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = labels[row * task.target_width()];
  Names levels;
  while (levels.size() < task.classes) levels.push_back(task.class_name(levels.size()));
  return of_values("label", task.is_classification() ? "the true class" : "the first target",
                   std::move(values), levels);
}

std::optional<Feature> ColumnFeatures::find(const std::string& name) const {
  if (const Csv* csv = table()) {
    if (const std::optional<std::size_t> column = csv->named_column(name)) return of_table(*column);
    if (parse_number(name)) return of_table(csv->find_column(name));
  }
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
  Names all = table() != nullptr ? table()->names() : Names();
  if (std::ranges::count(all, "label") == 0) all.emplace_back("label");
  all.emplace_back("x[0]");
  return all;
}

std::vector<Feature> ColumnFeatures::first_two() const {
  std::vector<Feature> chosen;
  const Csv* csv = table();
  for (std::size_t column = 0; csv != nullptr && column < csv->width() && chosen.size() < 2;
       ++column) {
    // A column without a name is pandas' index.
    if (!csv->names().empty() && csv->names()[column].empty()) continue;
    const Names cells = cells_of(project_.stored_sets[set_], *csv, column);
    if (as_numbers(*csv, cells) ||
        std::set<std::string>(cells.begin(), cells.end()).size() <= most_levels)
      chosen.push_back(of_table(column));
  }
  if (!chosen.empty()) return chosen;
  const bool has_two = elements_of(project_.subject.sets[set_].data->inputs()[0]) > 1;
  return {of_element(0), has_two ? of_element(1) : of_label()};
}

}  // namespace deepassay::generation
