#include "methods/mutation/operator.hpp"

#include <cmath>

#include "core/registry.hpp"
#include "training/edits/variant.hpp"

namespace deepassay::mutation {

OperatorContext OperatorContext::of(const Subject& subject, const Conventions& conventions) {
  OperatorContext context{subject, conventions, trained_view(subject, subject.recipe)};
  context.grouping = Grouping::of(subject.task, context.rows, conventions.deviation_buckets);
  for (const auto& group : context.grouping.split(context.rows)) {
    context.group_sizes.push_back(group.size());
  }
  if (subject.graph.inputs[0].shape.size() <= 1 && !conventions.tables_noised_as_images) {
    const ColumnSummary columns = summarize_columns(subject.train()->inputs()[0]);
    for (std::size_t i = 0; i < columns.deviation.size(); ++i) {
      context.column_deviations.push_back(
          columns.categorical[i] ? 0 : static_cast<float>(columns.deviation[i]));
    }
  }
  return context;
}

bool Operator::is(std::string_view spelling) const {
  return same_name(code, spelling) || same_name(name, spelling);
}

const Operator& find_operator(std::string_view name, const std::vector<Operator>& known) {
  for (const Operator& candidate : known) {
    if (candidate.is(name)) return candidate;
  }
  throw InputError("{}", unknown_name("operator", name, names_of(known)));
}

OperatorValue number_value(double number) {
  if (number == std::floor(number) && std::abs(number) < 1e15)
    return static_cast<std::int64_t>(number);
  return number;
}

std::string value_text(const OperatorValue& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : format_number(value.get<double>());
}

}  // namespace deepassay::mutation
