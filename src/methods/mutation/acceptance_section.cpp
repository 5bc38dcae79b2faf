#include "methods/mutation/acceptance_section.hpp"

#include <algorithm>

#include "methods/mutation/findings.hpp"
#include "report/numbers.hpp"

namespace deepassay::mutation {
namespace {

report::Table limit_table(const assertions::Criteria& criteria) {
  report::Table table(Names{"measure", "limit", "healthy runs"});
  for (const assertions::WrittenAssertion& own : criteria.assertions) {
    table.add_plain({own.name,
                     own.at_most ? "at most " + format_number(*own.at_most)
                                 : "at least " + format_number(own.at_least.value_or(0)),
                     format_number(own.healthy[0]) + " to " + format_number(own.healthy[1])});
  }
  for (const auto& family :
       criteria.for_each_class.value_or(std::vector<assertions::WrittenFamily>()))
    table.add_plain({family.name, count_of(family.limits.size(), "limit"), ""});
  return table;
}

report::Table catch_table(const assertions::Criteria& criteria) {
  using report::Style;
  std::vector<assertions::KnownFault> faults = criteria.faults;
  // The faults that slip through come first.
  std::ranges::stable_sort(faults, {}, [](const assertions::KnownFault& fault) {
    return std::pair(fault.caught, fault.caught_by_metric);
  });
  report::Table table(Names{"fault", "runs", "caught",
                            "by the " + criteria.exam.metric.label(criteria.exam.task) + " alone"});
  for (const assertions::KnownFault& fault : faults) {
    table.add(
        {report::Text(fault.id, Style::code) + report::Text("\n" + fault.description, Style::faint),
         std::to_string(fault.runs), report::format_percent(fault.caught),
         report::format_percent(fault.caught_by_metric)});
  }
  return table;
}

}  // namespace

void add_acceptance_section(const MutationResult& result, report::Document& page) {
  if (!result.acceptance) return;
  page.add_detail(report::Heading{"Would one run of a fault be caught?"});
  page.explain(
      acceptance_sentence(result) +
      " The limits come from the healthy runs alone, so the mutants' runs test them fairly.");
  const auto add_folded = [&](std::string title, report::Table table) {
    report::Section section{std::move(title), {}, report::Section::Fold::folded};
    section.body.add(std::move(table));
    page.add_detail(std::move(section));
  };
  add_folded("The assertions", limit_table(*result.acceptance));
  add_folded("The chance for each fault", catch_table(*result.acceptance));
}

}  // namespace deepassay::mutation
