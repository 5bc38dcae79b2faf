#include "app/dissertation/analysis.hpp"

#include <algorithm>
#include <map>

#include "app/dissertation/leaf.hpp"
#include "core/folder.hpp"
#include "core/outputs.hpp"
#include "core/registry.hpp"
#include "formats/csv_output.hpp"

namespace deepassay::dissertation {
namespace {

bool is_subject_folder(const Path& folder) {
  return is_directory(folder) && folder.filename() != "analysis" &&
         std::ranges::any_of(list_folder(folder), [](const Path& entry) {
           return is_directory(entry / "k_score") || is_directory(entry / "d_score");
         });
}

std::vector<Path> subject_folders(const Path& given) {
  if (!is_directory(given)) throw InputError("{}: is not a folder", given.string());
  const Path folder = canonical(is_directory(given / "results") ? given / "results" : given);
  std::vector<Path> subjects = list_folder(folder);
  std::erase_if(subjects, [](const Path& entry) { return !is_subject_folder(entry); });
  return subjects.empty() && is_subject_folder(folder) ? std::vector{folder} : subjects;
}

std::optional<double> d_score_of(const std::vector<stats::DVector>& vectors) {
  std::vector<const stats::DVector*> pointers;
  pointers.reserve(vectors.size());
  for (const stats::DVector& vector : vectors) pointers.push_back(&vector);
  return stats::d_score(pointers);
}

ModeScore score_of(const LeafVerdicts& leaf) {
  if (leaf.vectors.empty()) {
    const auto killed = static_cast<double>(std::ranges::count(leaf.killed, true));
    return {killed / static_cast<double>(leaf.killed.size()), std::nullopt, leaf.killed.size()};
  }
  const bool is_corrected = leaf.corrected.size() == leaf.vectors.size();
  return {d_score_of(leaf.vectors), is_corrected ? d_score_of(leaf.corrected) : std::nullopt,
          leaf.vectors.size()};
}

std::string score_table(const CriterionScores& scores) {
  Names modes = all_modes();
  // The tool's table for this subject has no column for a weak set.
  if (scores.subject == "movie" && find_key(scores.overall, "test_weak") == nullptr)
    modes.pop_back();
  std::string text =
      modes.size() == 2 ? "Mutation,Test,Train\n" : "Mutation,Test,Train,Test_weak\n";
  const auto add_row = [&](const std::string& name, const Keyed<ModeScore>& row) {
    text += csv_text(name);
    for (const std::string& mode : modes) {
      const ModeScore* found = find_key(row, mode);
      text += found != nullptr && found->score ? "," + csv_number(*found->score) : ",";
    }
    text += '\n';
  };
  for (const auto& [name, row] : scores.operators) add_row(name, row);
  add_row("Overall", scores.overall);
  return text;
}

struct FolderScorer {
  const Selection& selection;
  stats::KillRule rule;
  Path output;
  Names warnings;
  /// The files are written only after all the input has been validated.
  std::map<Path, std::string> files;

  /// Returns nothing if the subject has no mutant under this criterion.
  std::optional<CriterionScores> score(const Path& subject, const std::string& criterion) {
    CriterionScores scores{subject.filename().string(), criterion};
    std::map<std::string, LeafVerdicts> overall;
    for (const Path& folder : list_folder(subject)) {
      const std::string name = folder.filename().string();
      if (!selection.operators.empty() && std::ranges::count(selection.operators, name) == 0)
        continue;
      Keyed<ModeScore> row;
      for (const std::string& mode : selection.modes) {
        const Path place = folder / criterion / mode;
        if (!is_directory(place)) continue;
        LeafVerdicts leaf = judge_leaf(place, criterion, rule, warnings);
        if (leaf.killed.empty() && leaf.vectors.empty()) continue;
        row.emplace_back(mode, score_of(leaf));
        naming_errors(place.string(), [&] { overall[mode].append(leaf); });
        if (!leaf.stats.empty())
          files[output / subject.filename() / name / criterion / mode / "stats.csv"] =
              std::move(leaf.stats);
      }
      if (!row.empty()) scores.operators.emplace_back(name, std::move(row));
    }
    if (overall.empty()) return std::nullopt;
    const Path table = output / "analysis" / subject.filename() / criterion /
                       ("mutation_scores_" + criterion + ".csv");
    scores.file = table.string();
    for (const auto& [mode, leaf] : overall) scores.overall.emplace_back(mode, score_of(leaf));
    files[table] = score_table(scores);
    return scores;
  }
};

}  // namespace

ScoresResult analyse_results(const Path& folder, const Selection& selection, stats::Test test,
                             const Path& output) {
  const stats::KillRule rule{test, false,
                             get_named(published_conventions(), "dissertation", "tool")};
  FolderScorer scorer{selection, rule, output};
  ScoresResult result;
  result.test = test;
  for (const Path& subject : subject_folders(folder)) {
    if (!selection.subject.empty() && subject.filename() != selection.subject) continue;
    for (const std::string& criterion : selection.criteria) {
      if (auto scores = scorer.score(subject, criterion))
        result.scores.push_back(std::move(*scores));
    }
  }
  if (result.scores.empty()) {
    throw InputError("{}: holds no scores under {}/OPERATOR/{}/MODE", folder.string(),
                     selection.subject.empty() ? "SUBJECT" : selection.subject,
                     join_words(selection.criteria, "|"));
  }
  write_outputs(scorer.files);
  result.warnings = scorer.warnings;
  return result;
}

}  // namespace deepassay::dissertation
