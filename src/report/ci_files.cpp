#include "report/ci_files.hpp"

#include <fmt/ranges.h>

#include "embedded/junit.hpp"
#include "report/findings.hpp"
#include "report/overview.hpp"
#include "report/template.hpp"

namespace deepassay::report {
namespace {

class Suite {
 public:
  explicit Suite(std::string_view name)
      : json_{{"name", name},
              {"cases", Json::array()},
              {"failure", 0},
              {"error", 0},
              {"skipped", 0}} {}

  /// `outcome` is JUnit's element, or empty for a pass.
  void add(const Json& name, const std::string& outcome, const Json& message, double seconds = 0) {
    json_["cases"].push_back({{"name", legible(text_of(name))},
                              {"outcome", outcome},
                              {"message", message.is_null() ? "" : legible(text_of(message))},
                              {"seconds", fmt::format("{:.3f}", seconds)}});
    if (!outcome.empty()) json_[outcome] = json_[outcome].get<int>() + 1;
  }

  const Json& json() const { return json_; }

 private:
  Json json_;
};

std::string outcome_of(const Json& word, const std::map<std::string, std::string>& outcomes) {
  return outcomes.contains(text_of(word)) ? outcomes.at(text_of(word)) : "skipped";
}

Suite mutant_suite(const Json& result) {
  Suite suite("mutants");
  for (const Json& mutant : result.at("mutants")) {
    const std::string word = verdict_word(mutant, "test");
    suite.add(
        mutant.at("id"),
        outcome_of(
            word, {{"killed", ""}, {"diverged", ""}, {"crashed", "error"}, {"timed out", "error"}}),
        word + ": " + text_of(mutant.at("description")));
  }
  return suite;
}

}  // namespace

// So that no name becomes a link, a mention, a tag or a column.
std::string markdown_text(const std::string& text) {
  std::string escaped;
  for (const char letter : legible(text)) {
    if (std::string_view("\\`*_[]<>|~&#$!").find(letter) != std::string_view::npos) escaped += '\\';
    const bool starts_link =
        (letter == '/' && escaped.ends_with(':')) || (letter == '.' && escaped.ends_with("www"));
    escaped += starts_link ? "&#8203;" : "";
    escaped += letter == '@' ? std::string("@&#8203;") : std::string(1, letter);
  }
  return escaped;
}

std::string markdown_table(const std::vector<Names>& rows) {
  if (rows.size() < 2) return "";
  std::string text = "\n";
  for (const Names& row : rows) {
    for (const std::string& cell : row) text += "| " + markdown_text(cell) + " ";
    text += "|\n";
    if (&row == rows.data())
      text += fmt::format("|{}|\n", fmt::join(Names(row.size(), "---"), "|"));
  }
  return text;
}

std::string junit_xml(const Json& run) {
  Suite gates("gates");
  // As a case that is skipped, since it judges nothing.
  if (const Names tested = run.value("tested", Names()); !tested.empty())
    gates.add("tested", "skipped", fmt::format("{}", fmt::join(tested, " ")));
  for (const Json& gate : run.at("gates"))
    gates.add(gate.at("name"),
              outcome_of(gate.at("verdict"),
                         {{"pass", ""}, {"fail", "failure"}, {"inconclusive", "error"}}),
              gate.at("reason"));
  Suite steps("steps");
  for (const Json& step : run.at("steps"))
    steps.add(step.at("name"),
              outcome_of(step.at("status"),
                         {{"done", ""}, {"failed", "error"}, {"out_of_time", "error"}}),
              step.at("reason"), number_from(step.at("seconds")));
  Json suites = Json::array({gates.json(), steps.json()});
  const Json& results = run.at("results");
  if (results.contains("metamorphic")) {
    Suite checks("metamorphic");
    const bool is_gated = std::ranges::any_of(
        run.at("gates"), [](const Json& gate) { return gate.at("name") == "metamorphic"; });
    for (const Json& check : results.at("metamorphic").at("checks"))
      checks.add(check.at("name"),
                 outcome_of(check.at("verdict"),
                            {{"pass", ""}, {"fail", is_gated ? "failure" : "skipped"}}),
                 check.at("reason"));
    suites.push_back(checks.json());
  }
  if (results.contains("mutation")) suites.push_back(mutant_suite(results.at("mutation")).json());
  return render(embedded::junit, {{"suites", suites}});
}

std::string markdown_summary(const Json& run) {
  std::string text = fmt::format("## deepassay: {}\n\n", overview_headline(run));
  for (const std::string& sentence : run.value("tested", Names()))
    text += markdown_text(sentence) + "\n\n";
  for (const Json& finding : run.at("findings")) {
    text += fmt::format("1. **{}** ({})\n", markdown_text(text_of(finding.at("title"))),
                        markdown_text(text_of(finding.at("level"))));
    for (const Json& detail : finding.at("details"))
      text += fmt::format("   - {}\n", markdown_text(text_of(detail)));
    text += fmt::format("   - *Next:* {}\n", markdown_text(text_of(finding.at("next"))));
  }
  return text + markdown_table(gate_table(run.at("gates"))) + markdown_table(step_table(run));
}

}  // namespace deepassay::report
