// Faults in the training data that the user's own functions make.
#include <algorithm>

#include "methods/mutation/operators/families.hpp"
#include "project/program/extension.hpp"

namespace deepassay::mutation {
namespace {

OperatorValue read_any_value(const Setting& setting) {
  const OperatorValue value = plain_value(setting);
  return value.is_number() ? value : OperatorValue(setting.text());
}

std::string describe(const Extension& extension, const OperatorValue& value) {
  const Setting* given = extension.entry.find("description");
  if (given == nullptr) {
    return fmt::format("{} changes the training data{}", extension.name,
                       value.is_null() ? "" : ", with the value " + value_text(value));
  }
  constexpr std::string_view mark = "{value}";
  std::string text = given->text();
  if (const std::size_t at = text.find(mark); at != std::string::npos)
    text.replace(at, mark.size(), value_text(value));
  return text;
}

std::string needs_single_views(const OperatorContext& context) {
  const Subject& subject = context.subject;
  if (subject.augmentation && subject.augmentation->swaps_views())
    return "the augmentation reads each row's other views or original image, which new rows lack";
  return "";
}

Operator operator_of(const std::shared_ptr<const Extension>& extension) {
  Operator kind{.name = extension->name,
                .code = extension->name,
                .meaning = extension->meaning,
                .change =
                    [extension](const OperatorChoice& choice) {
                      return MutantChange{{CallExtension{extension->name, choice.value}},
                                          describe(*extension, choice.value)};
                    },
                .obstacle = needs_single_views,
                .damages_data = true};
  describe(*extension, nullptr);  // This checks the key `description` now.
  if (const Setting* given = extension->entry.find("values")) {
    std::vector<OperatorValue> values;
    std::ranges::transform(given->items(), std::back_inserter(values), read_any_value);
    if (values.empty()) given->fail("the list is empty; give values, or remove the key");
    kind.read_value = read_any_value;
    kind.grid = [values](const OperatorContext&) {
      return ValueGrid{values, values, values.size()};
    };
  }
  return kind;
}

}  // namespace

std::vector<Operator> operators_of(const Subject& subject) {
  std::vector<Operator> all = operators();
  for (const auto& extension : of_kind(subject.extensions, "operator")) {
    const auto is_namesake = [&](const Operator& other) { return other.is(extension->name); };
    if (extension->name == "control" || std::ranges::any_of(all, is_namesake))
      extension->entry.fail("another operator has this name or code; choose another");
    all.push_back(operator_of(extension));
  }
  return all;
}

}  // namespace deepassay::mutation
