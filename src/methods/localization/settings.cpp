#include "methods/localization/settings.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "project/choices.hpp"

namespace deepassay::localization {
namespace {

std::optional<std::size_t> class_or_all(const Setting* given, const Task& task) {
  if (given == nullptr) return std::nullopt;
  const bool is_name = std::ranges::count(task.class_names, given->text()) > 0;
  if (!is_name && (given->is("-1") || given->is("all"))) return std::nullopt;
  return read_class(*given, task);
}

Focus read_focus(const Setting& section, const Task& task) {
  const Focus focus{class_or_all(section.find("class"), task),
                    class_or_all(section.find("as"), task)};
  if (focus.predicted && !focus.label)
    section.at("as").fail("a confusion needs its true class too; add --class");
  if (focus.predicted && focus.predicted == focus.label)
    section.at("as").fail("it is the true class, which is no error; name another, or leave it out");
  return focus;
}

template <class Value, class Read>
std::vector<Value> read_list(const Setting* given, bool allows_several, const Read& read) {
  std::vector<Value> values;
  if (given == nullptr) return values;
  if (given->items().size() > 1 && !allows_several)
    given->fail("give one value; only --experiment takes several");
  for (const Setting& item : given->items()) {
    const Value value = read(item);
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

const Formula* read_formula(const Setting& given) {
  return &get_named(formulas(), given.word(names_of(formulas())), "formula");
}

std::size_t read_top(const Setting& given) {
  if (given.is("-1") || given.is("all")) return all_neurons;
  return static_cast<std::size_t>(given.integer(1));
}

void read_numbers(const Setting& section, LocalizationSettings& settings) {
  if (const Setting* star = section.find("star")) {
    settings.star = star->positive();
    if (settings.star > 30) star->fail("must be at most 30, or scores overflow");
  }
  if (const Setting* step = section.find("step")) settings.step = step->positive();
  if (const Setting* distance = section.find("distance")) {
    settings.distance = distance->non_negative();
    if (distance->number() > 1)
      distance->fail("it is a fraction of the data's range, so at most 1, not {}",
                     distance->text());
  }
  if (const Setting* count = section.find("seed_inputs"))
    settings.seed_inputs = static_cast<std::size_t>(count->integer(1, 10'000));
  if (const Setting* count = section.find("examine"))
    settings.examine = static_cast<std::size_t>(count->integer(0));
  if (const Setting* count = section.find("sample"))
    settings.sample = static_cast<std::size_t>(count->integer(1));
}

}  // namespace

const Formula& LocalizationSettings::formula() const {
  return formulas.empty() ? localization::formulas()[0] : *formulas[0];
}

Options section_options() {
  return {shared_option("class", "CLASS", "The true class, by name or index [all]"),
          shared_option("as", "CLASS", "Only its inputs that are taken for this class [any other]"),
          shared_option("formula", "NAME",
                        "correction, gradient, tarantula, ochiai, dstar or random [correction]")
              .takes(Option::Count::commas),
          shared_option("top", "K", "How many suspects, or all [10]").takes(Option::Count::commas),
          shared_option("set", "NAME", "The project's set to analyse [test]"),
          shared_option("threshold", "ERROR", "A regression fails above it [the worst tenth fail]"),
          shared_option("examine", "N",
                        "Confusions, and classes, whose suspects are put to the test [5]"),
          shared_option("sample", "N",
                        "Most failing, and most passing, inputs to try silencing on [1000]"),
          shared_option("star", "X", "DStar's exponent [3]"),
          shared_option("step", "X", "Of synthesis, times the gradient [1; 10 for colour images]"),
          shared_option("distance", "FRACTION",
                        "Most change of a value's range [0.1; 0.033 for colour images]"),
          shared_option("seed_inputs", "N", "Passing inputs that each synthesis starts from [10]"),
          shared_option("comparison", "",
                        "A class's seeds are those of all its pairs, not random ones")};
}

LocalizationSettings read_settings(const Setting& section, const Subject& subject,
                                   const Conventions& conventions, bool for_experiment) {
  check_keys(section, section_options());
  if (subject.task.classes > most_classes) {
    throw InputError("the model has {} classes, over localization's limit of {}",
                     subject.task.classes, most_classes);
  }
  LocalizationSettings settings{.set = read_set(section.find("set"), subject),
                                .focus = read_focus(section, subject.task),
                                .conventions = conventions};
  settings.formulas =
      read_list<const Formula*>(section.find("formula"), for_experiment, read_formula);
  settings.tops = read_list<std::size_t>(section.find("top"), for_experiment, read_top);
  read_numbers(section, settings);
  const Setting* comparison = section.find("comparison");
  settings.comparison = for_experiment || (comparison != nullptr && comparison->flag());
  settings.threshold = read_threshold(section.find("threshold"), subject);
  return settings;
}

}  // namespace deepassay::localization
