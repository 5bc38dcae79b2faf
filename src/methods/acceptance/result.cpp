#include "methods/acceptance/result.hpp"

#include <algorithm>
#include <cmath>

#include "report/numbers.hpp"

namespace deepassay::acceptance {
namespace {

using assertions::JudgedAssertion;
using report::Style;

constexpr std::size_t most_failures_told = 8;

Names failure_sentences(const AcceptanceResult& result) {
  std::vector<JudgedAssertion> failed = result.assertions;
  std::erase_if(failed, [](const JudgedAssertion& own) { return own.passed; });
  if (std::ranges::all_of(result.assertions,
                          [](const JudgedAssertion& own) { return std::isnan(own.value); }))
    return {"Some of its outputs are not finite."};
  // Those that lie farthest outside the healthy range come first, but the metric stays on top.
  const auto excess = [](const JudgedAssertion& own) {
    const double middle = (own.healthy[0] + own.healthy[1]) / 2;
    return std::isnan(own.value)
               ? INFINITY
               : std::abs(own.value - middle) / (std::abs(own.limit - middle) + 1e-12);
  };
  const bool has_metric = !failed.empty() && failed[0].name == result.assertions[0].name;
  std::ranges::stable_sort(std::span(failed).subspan(has_metric ? 1 : 0), std::greater(), excess);
  Names sentences;
  for (const JudgedAssertion& own :
       std::span(failed).first(std::min(failed.size(), most_failures_told)))
    sentences.push_back(own.words());
  if (failed.size() > most_failures_told)
    sentences.push_back("The report lists " +
                        count_of(failed.size() - most_failures_told, "more failure") + ".");
  return sentences;
}

report::Table assertion_table(const AcceptanceResult& result) {
  report::Table table(Names{"measure", "this model", "limit", "healthy runs", "outcome"}, "<>>><");
  for (const JudgedAssertion& own : result.assertions) {
    const report::Text outcome =
        own.passed ? report::Text(own.is_excused ? "excused" : "passes", Style::good)
                   : report::Text("fails", Style::bad);
    table.add({own.name, report::format_metric(own.value),
               (own.lower_is_better ? "at most " : "at least ") + format_number(own.limit),
               format_number(own.healthy[0]) + " to " + format_number(own.healthy[1]), outcome});
  }
  return table;
}

}  // namespace

void AcceptanceResult::declare_body(Fields& fields) {
  fields("verdict", verdict, "It fails if any assertion does");
  fields("judged", judged, "The model file, or the file of predictions");
  fields("criteria", criteria, "The file of the assertions");
  fields("false_alarms", false_alarms, "At most this fraction of healthy runs should fail");
  fields("healthy_runs", healthy_runs, "How many the limits come from");
  fields("assertions", assertions, "All that could be judged");
  fields("resembles", resembles,
         "If it fails, up to three faults that it is like, likeliest first");
  fields("reasons", reasons, "Sentences on the failed assertions, and on what it resembles");
  fields("notes", notes, "Sentences on assertions that were excused or could not be judged");
}

std::string AcceptanceResult::headline() const {
  const auto failed = std::ranges::count(assertions, false, &JudgedAssertion::passed);
  const std::string all = count_of(assertions.size(), "assertion");
  const std::string name = judged.filename().string();
  if (failed == 0)
    return fmt::format("{} is no worse than a healthy run: it fails none of {}", name, all);
  return fmt::format("{} is worse than a healthy run: it fails {} of {}", name, failed, all);
}

void AcceptanceResult::give_reasons() {
  reasons = failure_sentences(*this);
  for (const assertions::Resemblance& fault : resembles) {
    const bool is_first = &fault == resembles.data();
    // The JSON also has those that are far less likely.
    if (!is_first && fault.probability < 0.01) continue;
    reasons.push_back(fmt::format("It {} resembles {}, as when {}.", is_first ? "most" : "also",
                                  fault.operator_name, fault.description));
  }
}

report::Document AcceptanceResult::document() const {
  report::Document page{.topic = "acceptance", .headline = headline()};
  if (verdict == Verdict::fail) page.add(report::List(reasons));
  page.add(report::Headline{});
  for (const std::string& note : notes) page.say(note);
  page.say(fmt::format(
      "The limits in {} come from {} healthy runs. At most {} of such runs should fail them.",
      criteria.string(), healthy_runs, format_number(std::round(1e4 * false_alarms) / 100) + "%"));
  report::Section section{
      "All assertions",
      {},
      assertions.size() > 100 ? report::Section::Fold::folded : report::Section::Fold::unfolded};
  section.body.add(assertion_table(*this));
  return page.add_detail(std::move(section));
}

void AcceptanceResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  if (verdict == Verdict::pass) return;
  // A finding shows only a few lines, and the likely cause must be among them.
  const auto cause = std::ranges::find_if(
      reasons, [](const std::string& line) { return line.starts_with("It "); });
  Names details(reasons.begin(),
                reasons.begin() + std::min<std::ptrdiff_t>(cause - reasons.begin(), 3));
  if (cause != reasons.end()) details.push_back(*cause);
  findings.push_back(
      {.level = report::Level::fault,
       .check = "acceptance",
       .title = headline(),
       .details = details,
       .next = "Look for the fault in the training that made the file. If that training differs "
               "from the project's on purpose, describe it under 'training', or set 'acceptance: "
               "false' under 'gates'."});
}

}  // namespace deepassay::acceptance
