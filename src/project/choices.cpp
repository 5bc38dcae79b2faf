#include "project/choices.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/registry.hpp"
#include "formats/bytes.hpp"

namespace deepassay {

std::size_t read_class(const Setting& given, const Task& task) {
  if (task.is_regression())
    given.fail("the model is a {}, which has no classes; leave it out", task.noun());
  if (!task.is_classification())
    given.fail("in {} an input has no single class; leave it out", task.noun());
  const Names& names = task.class_names;
  if (const auto named = std::ranges::find(names, given.text()); named != names.end())
    return named - names.begin();
  const std::optional<double> index = parse_number(given.text());
  if (!index && !names.empty()) given.fail("{}", unknown_name("class", given.text(), names));
  if (index && *index >= 0 && *index < static_cast<double>(task.classes) &&
      *index == std::floor(*index))
    return static_cast<std::size_t>(*index);
  given.fail("{} is out of range: the model's classes are 0 to {}", quote(given.text()),
             task.classes - 1);
}

std::size_t read_set(const Setting* given, const Subject& subject) {
  if (given == nullptr) return Subject::test_index;
  const std::string& name = given->text();
  const NamedSet* set =
      given->placing_errors([&] { return &get_named(subject.sets, name, "set"); });
  if (name == "train" && !subject.has_training_set) given->fail("the project has no training set");
  return set - subject.sets.data();
}

std::optional<double> read_threshold(const Setting* given, const Subject& subject) {
  if (given != nullptr && subject.task.is_classification())
    given->fail("it is for regression; a classifier fails where it predicts another class");
  if (given != nullptr && subject.task.is_multilabel)
    given->fail(
        "it is for regression and segmentation; an input with several labels fails where one is "
        "wrong");
  if (given != nullptr) return given->non_negative();
  if (subject.metric.type().parameter == "tolerance") return subject.metric.parameter;
  return std::nullopt;
}

double read_seconds(const Setting& given) {
  const std::map<std::string_view, double> units{{"", 1},     {"s", 1},    {"m", 60},
                                                 {"min", 60}, {"h", 3600}, {"d", 86'400}};
  const std::string text = to_lower(trim(given.text()));
  const std::string_view digits =
      std::string_view(text).substr(0, text.find_first_not_of("0123456789."));
  const auto unit = units.find(trim(std::string_view(text).substr(digits.size())));
  const double number = parse_number(digits).value_or(0);
  if (unit == units.end() || number <= 0 || !std::isfinite(number))
    given.fail("{} is not a time above 0, such as 90s, 5m, 1h or 2d", quote(given.text()));
  return number * unit->second;
}

std::optional<double> parse_fraction(std::string_view text) {
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text.remove_suffix(1);
  const double fraction = parse_number(text).value_or(-1) / (is_percentage ? 100 : 1);
  return fraction >= 0 && fraction <= 1 ? std::optional(fraction) : std::nullopt;
}

}  // namespace deepassay
