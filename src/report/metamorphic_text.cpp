#include <fmt/format.h>

#include <map>

#include "report/findings.hpp"
#include "report/metamorphic.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

std::string failure_text(const Json& check) {
  std::string text =
      fmt::format("\n{} ({})\n  Expected: {}\n  Seen:     {}\n  Causes:   {}\n",
                  printable(text_of(check.at("name"))), text_of(check.at("kind")),
                  printable(text_of(check.at("expected"))), printable(text_of(check.at("reason"))),
                  printable(text_of(check.at("cause"))));
  if (check.contains("failures_file"))
    text += fmt::format("  Inputs:   {}\n", printable(text_of(check.at("failures_file"))));
  return text;
}

/// Those with one reason share a line.
std::vector<Names> by_reason(const std::vector<const Json*>& checks) {
  std::vector<Names> rows;
  for (const Json* check : checks) {
    const std::string reason = text_of(check->at("reason"));
    if (!rows.empty() && rows.back()[1] == reason) {
      rows.back()[0] += ", " + text_of(check->at("name"));
    } else {
      rows.push_back({text_of(check->at("name")), reason});
    }
  }
  return rows;
}

std::string left_out_text(const std::vector<const Json*>& checks) {
  std::string text = checks.empty() ? "" : "\nNot applicable\n";
  for (const Names& row : by_reason(checks))
    text += fmt::format("  {}: {}\n", printable(row[0]), printable(row[1]));
  return text;
}

}  // namespace

std::vector<const Json*> checks_with(const Json& result, std::string_view verdict) {
  std::vector<const Json*> found;
  for (const Json& check : result.at("checks")) {
    if (check.at("verdict") == verdict) found.push_back(&check);
  }
  return found;
}

std::string verdict_of(const Json& check) {
  static const std::map<std::string, std::string> words{
      {"pass", "passed"}, {"fail", "FAILED"}, {"not_applicable", "not applicable"}};
  const std::string verdict = check.at("verdict");
  return words.contains(verdict) ? words.at(verdict) : verdict;
}

std::string verdict_line(const Json& check) {
  return printable(fmt::format("{}: {}", text_of(check.at("name")), verdict_of(check)));
}

std::string metamorphic_headline(const Json& result) {
  const auto count = [&](const char* verdict) {
    return result.at("counts").at(verdict).get<std::size_t>();
  };
  const std::size_t run = count("pass") + count("fail") + count("inconclusive");
  if (run == 0) return "No check applies";
  const std::string open = count("inconclusive") == 0
                               ? ""
                               : fmt::format(", and {} gave no answer", count("inconclusive"));
  return fmt::format("{} of {} {}{}", count(count("fail") > 0 ? "fail" : "pass"),
                     count_of(run, "check"), count("fail") > 0 ? "failed" : "passed", open);
}

std::string metamorphic_text(const Json& result) {
  std::string text = metamorphic_headline(result) + ".\n";
  for (const Json* check : checks_with(result, "fail")) text += failure_text(*check);
  for (const auto& [verdict, title] :
       {std::pair("inconclusive", "Inconclusive"), std::pair("pass", "Passed")}) {
    const std::vector<Names> rows = by_reason(checks_with(result, verdict));
    if (!rows.empty()) text += fmt::format("\n{}\n{}", title, text_table(rows, "<<"));
  }
  text += left_out_text(checks_with(result, "not_applicable")) + "\n";
  if (const Json file = result.value("curves_file", Json()); !file.is_null())
    text += fmt::format("Curves: {}\n", printable(text_of(file)));
  return text;
}

std::string metamorphic_plan_text(const Json& plan) {
  std::vector<Names> rows{{"check", "trainings", "short runs"}};
  std::vector<const Json*> left_out;
  for (const Json& check : plan.at("checks")) {
    if (check.at("applies") == false) {
      left_out.push_back(&check);
    } else {
      rows.push_back({text_of(check.at("name")),
                      fmt::format("{:.3g}", number_from(check.at("trainings"))),
                      text_of(check.at("short_runs"))});
    }
  }
  const Json& estimate = plan.at("estimate");
  const double trainings = number_from(estimate.at("trainings"));
  std::string text = fmt::format(
      "{}{}\nChecks share runs, and stored ones are not counted. In all: {:.3g} training{} and "
      "{}.\n",
      text_table(rows, "<>>"), left_out_text(left_out), trainings, trainings == 1 ? "" : "s",
      count_of(estimate.at("short_runs"), "short run"));
  if (!estimate.at("seconds").is_null()) {
    text += fmt::format("At {} each, the trainings take about {} on {}.\n",
                        format_duration(estimate.at("seconds_per_training")),
                        format_duration(estimate.at("seconds")),
                        count_of(estimate.at("workers"), "core"));
  }
  return text + "A check that finds a fault may run more to confirm it.\n";
}

}  // namespace deepassay::report
