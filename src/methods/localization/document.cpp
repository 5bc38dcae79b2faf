#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/registry.hpp"
#include "methods/localization/result.hpp"
#include "methods/localization/scores.hpp"
#include "report/axis.hpp"
#include "report/numbers.hpp"

namespace deepassay::localization {
namespace {

using namespace report;
using SuspectLists = std::vector<const SuspectList*>;

/// A ranking from fewer failing inputs gets a warning, since a single input can then reorder it.
constexpr std::size_t few_failures = 5;
// Beyond these sizes, a matrix or a table on the page cannot be taken in.
constexpr std::size_t most_classes_shown = 40;
constexpr std::size_t most_rows = 300;

std::string neuron_name(const Suspect& suspect) {
  return fmt::format("{}[{}]", suspect.layer, suspect.index);
}

SuspectLists lists_of(const LocalizationResult& result, bool confusions) {
  SuspectLists found;
  for (const SuspectList& list : result.related) {
    if (list.focus.predicted.has_value() == confusions) found.push_back(&list);
  }
  return found;
}

std::string model_sentence(const LocalizationResult& result) {
  const AnalysedModel& model = result.model;
  std::size_t neurons = 0;
  for (const CountedLayer& layer : model.layers) neurons += layer.neurons;
  return fmt::format(
      "{} passes {} of the {} of the set '{}'. Its {} in {} are ranked by '{}'.",
      model.weights == AnalysedModel::Origin::file ? "The model file" : "Instance 0 of the model",
      format_percent(model.accuracy, 2), count_of(model.inputs, "input"),
      result.settings.shared.set, count_of(neurons, "neuron"),
      count_of(model.layers.size(), "hidden layer"), result.settings.formula);
}

std::string dead_neurons(const AnalysedModel& model) {
  // A wide layer can have hundreds of dead neurons, so the sentence names only the first.
  constexpr std::size_t most = 12;
  Names layers;
  for (const auto& [name, neurons, dead] : model.layers) {
    Names indices;
    for (std::size_t i = 0; i < std::min(most, dead.size()); ++i)
      indices.push_back(std::to_string(dead[i]));
    if (dead.size() > most) indices.push_back(fmt::format("{} more", dead.size() - most));
    if (!dead.empty()) layers.push_back(fmt::format("{} of {}", join_words(indices), name));
  }
  if (layers.empty()) return "No neuron is dead: each fires on some input.";
  return fmt::format("Dead neurons, which fire on no input of the set: {}.",
                     fmt::join(layers, "; "));
}

std::string synthesis_note(const LocalizationResult& result, const SuspectList& list) {
  if (!result.can_synthesize)
    return "Nothing is synthesised: the inputs are ids, which have no gradient.";
  if (!list.synthesis) return "Nothing is synthesised: no input passes that could be a seed.";
  const auto& [seeds, exact, stored, examples] = *list.synthesis;
  const std::string hits = stored.hits && list.focus.predicted
                               ? fmt::format(", {} of them as {}", *stored.hits,
                                             result.model.classes.at(*list.focus.predicted))
                               : "";
  return fmt::format(
      "Of {} synthesised to press on them, {} fail as saved{}. Before rounding, their loss is {} "
      "and their accuracy {}, against {} and {} on the analysed inputs.",
      count_of(stored.predictions.size(), "input"), stored.failures, hits,
      format_metric(exact.loss), format_score(exact.accuracy), format_metric(list.loss),
      format_score(list.accuracy));
}

/// Says what the checks found, or why there are no suspects.
Names notes_on(const LocalizationResult& result, const SuspectList& list) {
  if (list.status == RankingStatus::no_failing_inputs)
    return {"There are no failing inputs, so no neuron is suspected."};
  if (list.status == RankingStatus::no_passing_inputs) {
    return {
        "There are no passing inputs for this formula to compare with; '--formula gradient' needs "
        "none."};
  }
  Names all;
  if (list.failing < few_failures) {
    all.push_back(fmt::format("The ranking rests on {}, so it may well be chance.",
                              count_of(list.failing, "failing input")));
  }
  if (list.tie_at_cut)
    all.emplace_back("The next neuron scores as the last suspect does; the later one was taken.");
  if (const std::optional<Silencing>& tried = list.silencing) {
    all.push_back(fmt::format(
        "Silencing the suspects fixes {} of {} and breaks {} of {} (of any class). As many random "
        "neurons of the same layers fix {:.1f} and break {:.1f}.",
        tried->fixed, count_of(tried->failing, "failure"), tried->broken,
        count_of(tried->passing, "pass", "passes"), tried->random_fixed, tried->random_broken));
  }
  if (list.stability) {
    all.push_back(fmt::format("When the inputs are resampled, {} of the suspects stay.",
                              format_percent(list.stability)));
  }
  all.push_back(synthesis_note(result, list));
  return all;
}

std::string title_of(const LocalizationResult& result, const SuspectList& list) {
  return fmt::format("Suspects for {} ({} failing, {} passing)", result.name_of(list.focus),
                     list.failing, list.passing);
}

Table suspect_table(const std::vector<Suspect>& suspects, std::size_t most) {
  Table table({"neuron", "score", "cf", "uf", "cs", "us", "stays"});
  for (const Suspect& suspect : std::span(suspects).first(std::min(most, suspects.size()))) {
    table.add_plain({neuron_name(suspect), format_metric(suspect.score), std::to_string(suspect.cf),
                     std::to_string(suspect.uf), std::to_string(suspect.cs),
                     std::to_string(suspect.us), format_percent(suspect.stability)});
  }
  if (suspects.size() > most) table.add_plain({fmt::format("and {} more", suspects.size() - most)});
  return table;
}

Table first_suspects(const LocalizationResult& result, const SuspectLists& lists,
                     std::size_t most) {
  Table table({"", "failing", "passing", "first suspects"}, "<>><");
  for (const SuspectList* list : std::span(lists).first(std::min(most, lists.size()))) {
    Names first;
    for (std::size_t i = 0; i < std::min<std::size_t>(3, list->suspects.size()); ++i)
      first.push_back(neuron_name(list->suspects[i]));
    table.add_plain({result.name_of(list->focus), std::to_string(list->failing),
                     std::to_string(list->passing),
                     first.empty() ? "none" : join_words(first, ", ")});
  }
  return table;
}

void add_terminal_list(const LocalizationResult& result, bool confusions, Document& document) {
  // The terminal lists only the first few, so that the summary fits on a screen.
  constexpr std::size_t most = 10;
  const SuspectLists lists = lists_of(result, confusions);
  if (lists.empty()) return;
  document.add_summary(
      Heading{(confusions ? "Confusions" : "Classes") +
              (lists.size() > most ? fmt::format(" ({} of {})", most, lists.size()) : "")});
  document.add_summary(first_suspects(result, lists, most));
}

HeatTable confusion_table(const Names& classes,
                          const std::vector<std::vector<std::size_t>>& matrix) {
  PairCounts counts = no_pair_counts(classes.size());
  std::size_t most_errors = 1;
  for (std::size_t row = 0; row < classes.size(); ++row) {
    for (std::size_t column = 0; column < classes.size(); ++column) {
      const std::size_t inputs = matrix.at(row).at(column);
      if (inputs > 0) counts[row][column] = inputs;
      if (row != column) most_errors = std::max(most_errors, inputs);
    }
  }
  HeatTable table = count_table("Inputs by true class (rows) and predicted class (columns)",
                                classes, counts, static_cast<double>(most_errors));
  for (std::size_t i = 0; i < classes.size(); ++i) table.cells[i][i].heat = 0;
  return table;
}

HeatTable overlap_table(const LocalizationResult& result, const SuspectLists& confusions) {
  PairCounts shared = no_pair_counts(result.model.classes.size());
  for (const SuspectList* list : confusions) {
    if (const auto [label, predicted] = list->focus; label && predicted)
      shared.at(*label).at(*predicted) = list->overlap_with_class;
  }
  const auto top = static_cast<double>(result.settings.top);
  return count_table(fmt::format("Suspects that a confusion shares with its class, of {}", top),
                     result.model.classes, shared, top);
}

std::vector<HeatTable::Cell> layer_cells(const std::vector<double>& scores) {
  const std::vector<double> finite = finite_values(scores);
  const double best = finite.empty() ? 1 : std::ranges::max(finite);
  std::vector<HeatTable::Cell> cells;
  cells.reserve(scores.size());
  // The cube lets the best layer stand out, and the factor keeps the text on it legible.
  for (const double score : scores) {
    cells.push_back({fmt::format("{:.3g}", score),
                     score > 0 ? 0.8 * std::pow(std::min(1.0, score / best), 3) : 0});
  }
  return cells;
}

void add_layer_tables(const LocalizationResult& result, SuspectLists lists, Document& document) {
  std::erase_if(lists, [](const SuspectList* list) { return !list->layer_scores; });
  if (lists.empty()) return;
  const std::string caption =
      "The best score in each layer" +
      (lists.size() > most_rows ? fmt::format(", for the first {}", most_rows) : "");
  lists.resize(std::min(lists.size(), most_rows));
  document.add_detail(Heading{"Suspiciousness by layer"});
  // A long table is split into two, which stand side by side.
  const std::size_t length = std::max<std::size_t>(12, (lists.size() + 1) / 2);
  for (std::size_t first = 0; first < lists.size(); first += length) {
    HeatTable table{first > 0 ? "Continued" : caption, "failing inputs"};
    table.column_names = names_of(result.model.layers);
    for (const SuspectList* list :
         std::span(lists).subspan(first, std::min(length, lists.size() - first))) {
      table.row_names.push_back(fmt::format("{} ({})", result.name_of(list->focus), list->failing));
      table.cells.push_back(layer_cells(list->layer_scores.value_or(std::vector<double>())));
    }
    document.add_detail(std::move(table));
  }
}

/// Draws one strip for each layer. Only the upper half of the scores gets any colour.
Chart score_strips(const AnalysedModel& model, const std::vector<std::vector<double>>& map) {
  constexpr double strip_width = 384;
  constexpr double row_height = 21;
  constexpr double letter_width = 7.5;
  std::vector<double> all;
  for (const std::vector<double>& layer : map)
    std::ranges::copy(finite_values(layer), std::back_inserter(all));
  std::ranges::sort(all);
  const double median = all.empty() ? 0 : all[(all.size() - 1) / 2];
  const double range = all.empty() ? 0 : all.back() - median;
  double left = 0;
  for (const CountedLayer& layer : model.layers)
    left = std::max(left, 10 + (letter_width * static_cast<double>(layer.name.size())));
  Chart chart{"Every neuron's score, by index; stronger is more suspicious", "Scores by layer",
              left + strip_width + 1, row_height * static_cast<double>(map.size())};
  for (std::size_t row = 0; row < map.size(); ++row) {
    const double y = 1 + (row_height * static_cast<double>(row));
    const double width = strip_width / static_cast<double>(map[row].size());
    const auto box = [&](std::string_view style, double x, double across, double opacity) {
      chart.drawing.add("rect", {{"class", style},
                                 {"x", x},
                                 {"y", y},
                                 {"width", across},
                                 {"height", row_height - 3},
                                 {"fill-opacity", opacity}});
    };
    chart.drawing.add("text", {{"class", "ink"}, {"y", y + 13}}, model.layers.at(row).name);
    for (std::size_t i = 0; i < map[row].size(); ++i) {
      const double scaled = range > 0 ? (map[row][i] - median) / range : 0;
      const double heat = std::isinf(map[row][i]) ? 1 : scaled;
      if (heat > 0) box("hot", left + (width * static_cast<double>(i)), width, heat);
    }
    box("grid", left, strip_width, 0);
  }
  return chart;
}

Gallery gallery_of(const Names& classes, const std::vector<SynthesisExample>& examples) {
  const auto shown = [&](const std::vector<float>& values) {
    if (!classes.empty()) return classes.at(static_cast<std::size_t>(values.at(0)));
    Names numbers;
    for (const float value : values) numbers.push_back(format_metric(value));
    return join_words(numbers, ", ");
  };
  Gallery gallery;
  for (const SynthesisExample& example : examples) {
    gallery.items.push_back(
        {{{example.seed_png, "The seed"}, {example.png, "The new input"}},
         Text(example.description ? *example.description
                                  : fmt::format("{}, predicted {}", shown(example.target),
                                                shown(example.prediction)),
              example.fails ? Style::bad : Style::plain),
         fmt::format("from row {}", example.seed_row)});
  }
  return gallery;
}

void add_examined(const LocalizationResult& result, const SuspectList& list, Document& document) {
  // A longer table would scroll the rest of the summary out of the terminal.
  constexpr std::size_t most_in_terminal = 50;
  if (!list.suspects.empty()) document.add_summary(suspect_table(list.suspects, most_in_terminal));
  document.add(List(notes_on(result, list)));
  if (!list.suspects.empty()) document.add_detail(suspect_table(list.suspects, most_rows));
  if (list.score_map) document.add_detail(score_strips(result.model, *list.score_map));
  if (!list.synthesis || list.synthesis->examples.empty()) return;
  document.explain(
      Text("Each seed, and beside it the synthesised input as it is saved. Nothing checks that it "
           "still shows what its seed does.",
           Style::faint));
  document.add_detail(gallery_of(result.model.classes, list.synthesis->examples));
}

void explain_terms(const RankingSettings& settings, Document& document) {
  document.explain(
      "A neuron is a dense unit or a convolution's channel. It is " +
      Text("active", Style::strong) +
      " on an input if its value before the activation function, averaged over a channel's "
      "positions, is above 0. " +
      Text("A high score is a correlation", Style::strong) +
      " with the failures, not proof of a fault, and it means little where only a few inputs "
      "fail.");
  document.explain(Text(
      fmt::format("The score '{}': {}. Synthesis takes one step of size {}, and moves no value by "
                  "more than {} of its range. In the tables, cf and uf count the failing inputs on "
                  "which a neuron is active and inactive, and cs and us the passing ones. "
                  "\"Stays\" is the fraction of resamples of the inputs in which it stays a "
                  "suspect.",
                  settings.formula, get_named(formulas(), settings.formula, "formula").meaning,
                  format_number(settings.shared.step), format_number(settings.shared.distance)),
      Style::faint));
}

}  // namespace

HeatTable count_table(std::string caption, const Names& classes, const PairCounts& counts,
                      double most) {
  HeatTable table{std::move(caption), "", classes, classes};
  for (std::size_t row = 0; row < classes.size(); ++row) {
    table.cells.emplace_back(classes.size());
    for (std::size_t column = 0; column < classes.size(); ++column) {
      if (const std::optional<std::size_t> count = counts.at(row).at(column))
        table.cells[row][column] = {std::to_string(*count), static_cast<double>(*count) / most};
    }
  }
  return table;
}

Document LocalizationResult::document() const {
  Document page{"fault localization", headline()};
  const std::optional<std::string> caveat = subject.seen_rows_caveat(settings.shared.set);
  if (caveat) page.explain(*caveat);
  page.add(Headline{}).say(model_sentence(*this));
  explain_terms(settings, page);
  add_terminal_list(*this, true, page);
  if (!asked.focus.label) add_terminal_list(*this, false, page);

  SuspectLists confusions = lists_of(*this, true);
  if (asked.focus.predicted) confusions.push_back(&asked);
  if (model.confusion && model.classes.size() <= most_classes_shown) {
    page.add_detail(Heading{"Confusions"});
    page.add_detail(confusion_table(model.classes, *model.confusion));
    if (!confusions.empty()) page.add_detail(overlap_table(*this, confusions));
  }
  page.add(Heading{title_of(*this, asked)});
  add_examined(*this, asked, page);
  SuspectLists others;
  for (const SuspectList& list : related) {
    if (!list.examined) {
      others.push_back(&list);
      continue;
    }
    Section section{.title = title_of(*this, list), .fold = Section::Fold::folded};
    add_examined(*this, list, section.body);
    page.add_detail(std::move(section));
  }
  add_layer_tables(*this, confusions.empty() ? SuspectLists{&asked} : confusions, page);
  if (!others.empty()) {
    Section section{.title = "Their first suspects", .fold = Section::Fold::folded};
    section.body.add(first_suspects(*this, others, most_rows));
    page.add_detail(Heading{"The other confusions and classes"}).add_detail(std::move(section));
  }

  page.add_detail(Heading{"Dead neurons"}).say(dead_neurons(model));
  page.add_summary(Paragraph{
      "Active means above 0 before the activation function. A score is a correlation, not a "
      "proof."});
  if (saved_failures > 0) {
    page.add_summary(
        Paragraph{fmt::format("Saved {}: {}", count_of(saved_failures, "new failing input"),
                              saved.failures_file.string())});
  }
  if (caveat) page.add_summary(Paragraph{*caveat});
  page.explain(
      Text("Spectra and synthesis follow DeepFault (Eniser, Gerasimou and Sen) and "
           "DeepFaultGr (Duran, Zhang, Arcaini and Ishikawa).",
           Style::faint));
  return page;
}

}  // namespace deepassay::localization
