#include <algorithm>

#include "methods/localization/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::localization {

std::string LocalizationResult::name_of(const Focus& focus) const {
  if (!focus.label) return "all errors";
  const std::string& label = model.classes.at(*focus.label);
  return focus.predicted ? label + " as " + model.classes.at(*focus.predicted) : "class " + label;
}

std::string LocalizationResult::headline() const {
  if (asked.failing == 0) return "No failing inputs for " + name_of(asked.focus);
  const auto confusions = std::ranges::count_if(
      related, [](const SuspectList& list) { return list.focus.predicted.has_value(); });
  const SuspectList& first = confusions == 0 ? asked : related[0];
  const std::string inputs = count_of(first.failing, "input");
  if (!first.focus.label || !first.focus.predicted) {
    if (!settings.threshold) return "The model gets a label wrong on " + inputs;
    return fmt::format("The model errs by more than {} on {}",
                       report::format_metric(settings.threshold), inputs);
  }
  return fmt::format(
      "{} {} is taken for {} on {}", confusions > 1 ? "The most frequent error: class" : "Class",
      model.classes.at(*first.focus.label), model.classes.at(*first.focus.predicted), inputs);
}

}  // namespace deepassay::localization
