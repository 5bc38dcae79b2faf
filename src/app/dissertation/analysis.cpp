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

Json d_score_of(const std::vector<stats::DVector>& vectors) {
  std::vector<const stats::DVector*> pointers;
  pointers.reserve(vectors.size());
  for (const stats::DVector& vector : vectors) pointers.push_back(&vector);
  return json_number(stats::d_score(pointers));
}

Json describe_scores(const LeafVerdicts& leaf) {
  if (leaf.vectors.empty()) {
    const auto killed = static_cast<double>(std::ranges::count(leaf.killed, true));
    return {{"score", killed / static_cast<double>(leaf.killed.size())},
            {"corrected", nullptr},
            {"mutants", leaf.killed.size()}};
  }
  return {{"score", d_score_of(leaf.vectors)},
          {"corrected",
           leaf.corrected.size() == leaf.vectors.size() ? d_score_of(leaf.corrected) : Json()},
          {"mutants", leaf.vectors.size()}};
}

std::string score_table(const Json& scores) {
  Names modes = all_modes();
  if (scores.at("subject") == "movie" && !scores.at("overall").contains("test_weak"))
    modes.pop_back();
  std::string text =
      modes.size() == 2 ? "Mutation,Test,Train\n" : "Mutation,Test,Train,Test_weak\n";
  const auto add_row = [&](const std::string& name, const Json& row) {
    text += csv_text(name);
    for (const std::string& mode : modes)
      text += row.contains(mode) ? "," + csv_number(row.at(mode).at("score")) : ",";
    text += '\n';
  };
  for (const auto& [name, row] : scores.at("operators").items()) add_row(name, row);
  add_row("Overall", scores.at("overall"));
  return text;
}

struct Scorer {
  const Selection& selection;
  stats::KillRule rule;
  Path output;
  Names warnings;
  /// Written only once all that is read has been found sound.
  std::map<Path, std::string> files;

  /// Null if the subject has no mutant under this criterion.
  Json score(const Path& subject, const std::string& criterion) {
    Json by_operator;
    std::map<std::string, LeafVerdicts> overall;
    for (const Path& folder : list_folder(subject)) {
      const std::string name = folder.filename().string();
      if (!selection.operators.empty() && std::ranges::count(selection.operators, name) == 0)
        continue;
      for (const std::string& mode : selection.modes) {
        const Path place = folder / criterion / mode;
        if (!is_directory(place)) continue;
        LeafVerdicts leaf = judge_leaf(place, criterion, rule, warnings);
        if (leaf.killed.empty() && leaf.vectors.empty()) continue;
        by_operator[name][mode] = describe_scores(leaf);
        naming_errors(place.string(), [&] { overall[mode].append(leaf); });
        if (!leaf.stats.empty())
          files[output / subject.filename() / name / criterion / mode / "stats.csv"] =
              std::move(leaf.stats);
      }
    }
    if (overall.empty()) return nullptr;
    const Path table = output / "analysis" / subject.filename() / criterion /
                       ("mutation_scores_" + criterion + ".csv");
    Json scores{{"subject", subject.filename().string()},
                {"criterion", criterion},
                {"file", table.string()},
                {"operators", by_operator}};
    for (const auto& [mode, leaf] : overall) scores["overall"][mode] = describe_scores(leaf);
    files[table] = score_table(scores);
    return scores;
  }
};

}  // namespace

Json analyse_results(const Path& folder, const Selection& selection, stats::Test test,
                     const Path& output) {
  const stats::KillRule rule{test, false,
                             get_named(published_conventions(), "dissertation", "tool")};
  Scorer scorer{selection, rule, output};
  Json all = Json::array();
  for (const Path& subject : subject_folders(folder)) {
    if (!selection.subject.empty() && subject.filename() != selection.subject) continue;
    for (const std::string& criterion : selection.criteria) {
      if (Json scores = scorer.score(subject, criterion); !scores.is_null())
        all.push_back(std::move(scores));
    }
  }
  if (all.empty()) {
    throw InputError("{}: holds no scores under {}/OPERATOR/{}/MODE", folder.string(),
                     selection.subject.empty() ? "SUBJECT" : selection.subject,
                     join_words(selection.criteria, "|"));
  }
  write_outputs(scorer.files);
  return {{"test", name_of(test)}, {"warnings", scorer.warnings}, {"scores", all}};
}

}  // namespace deepassay::dissertation
