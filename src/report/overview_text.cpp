#include <fmt/format.h>

#include "report/findings.hpp"
#include "report/overview.hpp"
#include "report/table.hpp"

namespace deepassay::report {

std::string overview_headline(const Json& run) {
  const auto count = [&](const char* level) {
    return static_cast<std::size_t>(std::ranges::count_if(
        run.at("findings"), [&](const Json& finding) { return finding.at("level") == level; }));
  };
  Names parts;
  if (count("fault") > 0) parts.push_back(count_of(count("fault"), "fault"));
  if (count("weakness") > 0) parts.push_back(count_of(count("weakness"), "weakness", "weaknesses"));
  const std::string found =
      parts.empty() ? "nothing to work on" : join_words(parts) + " to work on";
  if (run.at("verdict") == "inconclusive") return "Inconclusive; so far, " + found;
  return (run.at("verdict") == "fail" ? "Failed, with " : "Passed, with ") + found;
}

std::vector<Names> step_table(const Json& run) {
  std::vector<Names> rows{{"Step", "Outcome", "Time", "Why"}};
  for (const Json& step : run.at("steps")) {
    std::string status = text_of(step.at("status"));
    std::ranges::replace(status, '_', ' ');
    rows.push_back({text_of(step.at("name")), status,
                    format_duration(number_from(step.at("seconds"))),
                    step.at("reason").is_null() ? "" : text_of(step.at("reason"))});
  }
  return rows;
}

std::vector<Names> gate_table(const Json& gates) {
  std::vector<Names> rows{{"Gate", "Verdict", "Why"}};
  for (const Json& gate : gates)
    rows.push_back(
        {text_of(gate.at("name")), text_of(gate.at("verdict")), text_of(gate.at("reason"))});
  return rows;
}

std::string overview_text(const Json& run) {
  std::string text;
  for (const std::string& sentence : run.value("tested", Names()))
    text += printable(sentence) + "\n";
  text = (text.empty() ? "" : "\n") + text + "\n" + text_table(step_table(run), "<<><") + "\n";
  if (!run.at("gates").empty()) text += text_table(gate_table(run.at("gates")), "<<<") + "\n";
  std::size_t rank = 0;
  for (const Json& finding : run.at("findings")) {
    text += fmt::format("{:>2}. [{}] {}\n", ++rank, printable(text_of(finding.at("level"))),
                        printable(text_of(finding.at("title"))));
    for (const Json& detail : finding.at("details"))
      text += fmt::format("    - {}\n", printable(text_of(detail)));
    text += fmt::format("    Next: {}\n", printable(text_of(finding.at("next"))));
  }
  return text + "\n" + overview_headline(run) + ".\n";
}

}  // namespace deepassay::report
