#include <algorithm>

#include "methods/diagnosis/result.hpp"

namespace deepassay::diagnosis {
namespace {

using report::Level;

std::string score_words(std::optional<double> score) {
  return score ? fmt::format("{:.3g}", *score) : "NaN";
}

std::string score_name(const DiagnosisResult& result) {
  const std::string set = result.scored_on.value_or("test");
  return fmt::format("{} {}", set == "train" ? "training" : set,
                     result.metric == "rmse" ? "RMSE" : result.metric.value_or("score"));
}

report::Finding shown_finding(const DiagnosisResult& result, const ScriptFinding& finding) {
  report::Finding shown{.level = finding.level,
                        .check = finding.check,
                        .title = fmt::format("{} ({}).", finding.title, finding.check),
                        .details = {finding.evidence},
                        .next = finding.advice,
                        .file = finding.location.file,
                        .line = finding.location.line,
                        .cell = finding.location.cell,
                        .code = finding.location.code};
  for (const Location& other : finding.related)
    shown.details.push_back(fmt::format("See also {}: {}", other.name(), other.code.value_or("")));
  if (finding.fix && (finding.fix->seeds > 0 || finding.fix->obstacle))
    shown.details.push_back(result.outcome_of(*finding.fix));
  return shown;
}

std::string headline_of(const DiagnosisResult& result) {
  Names counts;
  if (const std::size_t faults = result.count(Level::fault))
    counts.push_back(count_of(faults, "fault"));
  if (const std::size_t open = result.count(Level::open))
    counts.push_back(count_of(open, "open question"));
  if (const std::size_t weaknesses = result.count(Level::weakness))
    counts.push_back(count_of(weaknesses, "weakness", "weaknesses"));
  if (counts.empty()) return "No sign of a bug in " + result.script;
  return fmt::format("{} has {}", result.script, join_words(counts));
}

std::string watched_sentence(const DiagnosisResult& result) {
  if (result.steps == 0) return "";
  std::string text =
      fmt::format("Watched {}{} in {}.", result.is_complete ? "" : "the first ",
                  count_of(result.steps, "step"), format_duration(result.watch_seconds));
  if (result.score && result.is_complete)
    text += fmt::format(" The {} is {}.", score_name(result), score_words(result.score));
  if (result.trainings > 0)
    text += fmt::format(" Trying fixes took {}.", count_of(result.trainings, "more training"));
  return text;
}

}  // namespace

std::string DiagnosisResult::outcome_of(const ProvedFix& fix) const {
  if (fix.obstacle) return fmt::format("The fix was not tried, because {}.", *fix.obstacle);
  return fmt::format("{}: if you {}, the {} goes from {} to {} ({} fresh seeds{}).",
                     fix.confirmed ? "Confirmed" : "No clear gain", fix.description,
                     score_name(*this), score_words(fix.before), score_words(fix.after), fix.seeds,
                     fix.confirmed ? "" : fmt::format(", p = {:.2g}", fix.p.value_or(1)));
}

report::Document DiagnosisResult::document() const {
  report::Document page{.topic = "diagnosis", .headline = headline_of(*this)};
  report::Findings shown;
  for (const ScriptFinding& finding : findings) shown.push_back(shown_finding(*this, finding));
  if (!shown.empty()) page.add(std::move(shown));
  page.add(report::Headline{});
  if (const std::string watched = watched_sentence(*this); !watched.empty()) page.say(watched);
  if (!ignored.empty()) page.say(fmt::format("Ignored as you asked: {}.", join_words(ignored)));
  for (const std::string& note : notes) page.say("Note: " + note + ".");
  if (!findings.empty()) {
    page.explain(fmt::format(
        "If one of these is meant to be so, end its line with a comment such as '# deepassay: "
        "ignore {}'.",
        findings[0].check));
  }
  return page;
}

void DiagnosisResult::add_findings(report::Findings& all, const GateNames& /*gates*/) const {
  for (const ScriptFinding& finding : findings) all.push_back(shown_finding(*this, finding));
}

}  // namespace deepassay::diagnosis
