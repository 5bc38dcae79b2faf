// The page of DeepFaultGr's experiment. It draws heat maps where the paper has 3-D bars.
#include <algorithm>

#include "methods/localization/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::localization {
namespace {

using namespace report;

std::string top_text(const FormulaAndTop& ranking) {
  return ranking.top == -1 ? "all" : std::to_string(ranking.top);
}

/// Adds a table with a row for each k and a column for each formula.
template <class Entry, class Describe>
void add_by_top_and_formula(const std::string& title, const std::vector<Entry>& entries,
                            const Describe& describe, Document& document) {
  Names header{"k"};
  std::vector<Names> rows;
  for (const Entry& entry : entries) {
    if (header.back() != entry.ranking.formula) header.push_back(entry.ranking.formula);
    const std::string top = top_text(entry.ranking);
    auto row = std::ranges::find_if(rows, [&](const Names& cells) { return cells[0] == top; });
    if (row == rows.end()) row = rows.insert(row, {top});
    row->push_back(describe(entry));
  }
  Table table(header, ">");
  for (const Names& row : rows) table.add_plain(row);
  document.add_detail(Heading{title, 2}).add_summary(Paragraph{title + ":"}).add(std::move(table));
}

void add_question(const std::string& question, const std::string& text, Document& document) {
  document.add_summary(Paragraph{}).add_summary(Paragraph{question + " " + text});
  document.add_detail(Heading{question}).explain(text);
}

std::string overlap_cell(const SeriesSummary& series) {
  const SuspectOverlap& shared = series.overlap;
  if (!shared.min || !shared.max) return "-";
  return fmt::format("{} ± {} ({} to {})", format_score(shared.mean),
                     format_score(shared.deviation), format_number(*shared.min),
                     format_number(*shared.max));
}

std::string test_cell(const ErrorKindsTest& test) {
  return fmt::format("{:.1f} / {:.1f}, p {}{}, d {}", test.class_kinds, test.pair_kinds,
                     format_p(test.p), test.significant ? "*" : "", format_score(test.effect_size));
}

void add_comparisons(const ExperimentResult& result, Document& page) {
  add_question("Do the suspects differ?",
               "Suspects that a pair shares with its class: mean, deviation and range.", page);
  for (const NetworkSummary& network : result.networks)
    add_by_top_and_formula(network.name, network.series, overlap_cell, page);
  add_question("Are the synthesised inputs adversarial?",
               "Their mean loss / accuracy. A lower accuracy is more adversarial.", page);
  for (const NetworkSummary& network : result.networks) {
    for (const bool by_classes : {true, false}) {
      const auto cell = [&](const SeriesSummary& series) {
        const GranularityScore& score = by_classes ? series.classes : series.pairs;
        return format_score(score.loss) + " / " + format_score(score.accuracy);
      };
      add_by_top_and_formula(network.name + (by_classes ? ", by classes" : ", by pairs"),
                             network.series, cell, page);
    }
  }
  std::string kinds =
      "Wrong classes reached from a class, by its own run / by the runs of its pairs, with "
      "Wilcoxon's signed-rank test (* is p < 0.05) and Cohen's d.";
  if (result.settings.compat != "deepfault")
    kinds += " A pair without failing inputs has no run, which counts against the pairs.";
  add_question("Do pairs give more kinds of error?", kinds, page);
  add_by_top_and_formula("All networks", result.tests, test_cell, page);
}

void add_pair_tables(const ExperimentResult& result, Document& page) {
  page.add_detail(Heading{"Every class and pair"});
  page.explain("Rows are true classes and columns predicted ones. An empty cell had no run.");
  const auto seeds = static_cast<double>(result.settings.seed_inputs);
  Section::Fold fold = Section::Fold::unfolded;
  for (const NetworkSummary& network : result.networks) {
    const Names& classes = network.model.classes;
    for (const auto& [ranking, shared, of_classes, of_pairs] : network.series) {
      Section section{
          .title = fmt::format("{}, {}, k = {}", network.name, ranking.formula, top_text(ranking)),
          .fold = std::exchange(fold, Section::Fold::folded)};
      section.body
          .add(count_table("Suspects shared with the class", classes, shared.table,
                           std::max(1.0, static_cast<double>(ranking.top))))
          .add(count_table("Errors from the class's run", classes, of_classes.errors, seeds))
          .add(count_table("Hits of each pair's own run", classes, of_pairs.errors, seeds));
      page.add_detail(std::move(section));
    }
  }
}

}  // namespace

Document ExperimentResult::document() const {
  Document page{"fault localization by class and by confusion",
                count_of(runs, "run") + " on " + count_of(networks.size(), "network")};
  const std::optional<std::string> caveat = subject.seen_rows_caveat(settings.set);
  if (caveat) page.explain(*caveat);
  page.add(Headline{});
  page.explain(
      "A run ranks the neurons for one class, or for one pair of a true and a predicted class, and "
      "synthesises inputs that press on the first k. A neuron is " +
      Text("active", Style::strong) + " if its value before the activation function is above 0. " +
      Text("A score is a correlation", Style::strong) +
      ", and nothing checks that a synthesised input still shows its class.");
  page.explain(Text(
      fmt::format("The set '{}', {} for each pair, step {}, distance {}, star {}.", settings.set,
                  count_of(settings.seed_inputs, "seed"), format_number(settings.step),
                  format_number(settings.distance), format_number(settings.star)),
      Style::faint));
  add_comparisons(*this, page);
  add_pair_tables(*this, page);
  page.add_summary(Paragraph{"Every run: " + runs_file.string()});
  if (caveat) page.add_summary(Paragraph{*caveat});
  page.explain(Text("The experiment is that of DeepFaultGr (Duran, Zhang, Arcaini and Ishikawa).",
                    Style::faint));
  return page;
}

}  // namespace deepassay::localization
