#include "app/dissertation/result.hpp"

#include "report/numbers.hpp"

namespace deepassay::dissertation {
namespace {

std::string score_cell(const Keyed<ModeScore>& row, const std::string& mode) {
  const ModeScore* found = find_key(row, mode);
  if (found == nullptr) return "-";
  return report::format_score(found->score) +
         (found->corrected ? " (" + report::format_score(found->corrected) + ")" : "");
}

}  // namespace

void ModeScore::declare(Fields& fields) {
  fields("score", score, "The k-score or the d-score, as the tool computes it");
  fields("corrected", corrected,
         "The d-score corrected for chance, if the inputs' scores are there");
  fields("mutants", mutants, "How many mutants it is over");
}

void CriterionScores::declare(Fields& fields) {
  fields("subject", subject, "Its folder under results/");
  fields("criterion", criterion, "k_score or d_score");
  fields("file", file, "The table that was written");
  fields("operators", operators, "The scores by operator, and then by mode");
  fields("overall", overall, "The scores over all operators, by mode");
}

void ScoresResult::declare_fields(Fields& fields) {
  fields("test", test, "The statistical test");
  fields("warnings", warnings, "Files that are doubtful, or were taken on trust");
  fields("scores", scores,
         "`dissertation run` and `export` add these to the result of `mutate`, as `dissertation`");
}

report::Document ScoresResult::document() const {
  report::Document document;
  for (const CriterionScores& entry : scores) {
    report::Table table(Names{"operator"});
    for (const auto& [mode, overall] : entry.overall) table.header.push_back(mode);
    const auto add_row = [&](const std::string& name, const Keyed<ModeScore>& row) {
      table.add({name});
      for (const auto& [mode, overall] : entry.overall)
        table.rows.back().emplace_back(score_cell(row, mode));
    };
    for (const auto& [name, row] : entry.operators) add_row(name, row);
    add_row("Overall", entry.overall);
    document.say("").say(entry.subject + ", " + entry.criterion +
                         (entry.criterion == "d_score" ? " (corrected for chance)" : ""));
    document.add(table).say("Wrote " + entry.file);
  }
  return document;
}

}  // namespace deepassay::dissertation
