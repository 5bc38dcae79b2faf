#include <algorithm>

#include "methods/generation/charts.hpp"
#include "methods/generation/weak_spots_document.hpp"
#include "report/numbers.hpp"

namespace deepassay::generation {
namespace {

using report::Document;
using report::Style;
using report::Text;

std::string map_words(const MappingResult& result) {
  const MapSummary& map = result.map;
  const std::optional<double> threshold = result.settings.threshold;
  std::string meaning =
      threshold ? ", by erring more than " + report::format_metric(threshold) : "";
  if (result.failure_meaning) meaning = ", in that " + *result.failure_meaning;
  std::string text = fmt::format(
      "The model fails on {} of {} of {}the set {}{}. The inputs fill {} of {} cells.",
      map.failures, count_of(map.inputs, "input"),
      result.studied_class ? "class " + quote(result.classes.at(*result.studied_class)) + " in "
                           : "",
      quote(result.settings.set), meaning, map.cells.size(),
      result.features[0].ranges.size() * result.features[1].ranges.size());
  if (map.outside > 0)
    text += fmt::format(" Left out, for a value that is missing or beyond the bounds: {}, with {}.",
                        count_of(map.outside, "input"), count_of(map.outside_failures, "failure"));
  return text;
}

std::string target_words(const TargetSummary& target) {
  const SearchSummary& search = target.searches.at(0);
  const bool is_exhausted = search.effort.ended == SearchEnd::exhausted;
  std::string text =
      target.before.inputs == 0
          ? "The set has no input there. "
          : fmt::format("The set has {} there, with {}. ", count_of(target.before.inputs, "input"),
                        count_of(target.before.failures, "failure"));
  const std::string place = target.slice ? "slice" : "cell";
  text += target.close == 0
              ? "No failure was found."
              : fmt::format("Kept {} from {}{}.", count_of(target.close, "failure"),
                            count_of(search.distinct_seeds, "seed"),
                            target.on_target == target.close
                                ? ""
                                : fmt::format(", {} in the {} itself", target.on_target, place));
  if (!search.nearest && is_exhausted)
    return text + " The model fails on every seed once it is traced; try --domain photos.";
  if (search.nearest > 0)
    text +=
        " The target was not reached; it may need a larger budget, or lie beyond what the guards "
        "allow.";
  if (is_exhausted) text += " The search ended early, since the seeds allow no more changes.";
  if (const auto doubted =
          std::ranges::count(target.failures, std::optional(true), &GeneratedFailure::doubted);
      doubted > 0)
    text += fmt::format(" A second classifier doubts the label of {} of them; see the gallery.",
                        doubted);
  return text;
}

report::Table cell_table(const MappingResult& result, const std::vector<CellSummary>& cells) {
  report::Table table({"Cell", "Values", "Shade", "Inputs", "Failures", "Rate", "95% interval"},
                      "<<<>>>>");
  for (const CellSummary& cell : cells) {
    table.add_plain({result.cell_index(cell.cell), result.cell_words(cell.cell),
                     enum_name(cell.shade), std::to_string(cell.inputs),
                     std::to_string(cell.failures), cell.rate ? rate_text(*cell.rate) : "-",
                     cell.interval ? rate_text(cell.interval->front()) + " to " +
                                         rate_text(cell.interval->back())
                                   : "-"});
  }
  return table;
}

report::Table search_table(const TargetSummary& target) {
  // A search without rivals occupies all of its own clusters, so TCD and TTD would say nothing.
  const auto shown = [&](Names row) {
    if (target.searches.size() == 1) row.erase(row.begin() + 3, row.begin() + 5);
    return row;
  };
  report::Table table(shown({"Search", "Close (TC)", "On target (TT)", "TCD", "TTD", "Seeds",
                             "Evaluations", "Time", "In the model"}));
  for (const SearchSummary& search : target.searches) {
    const auto [seconds, model, rest] = search.effort.timing;
    table.add_plain(
        shown({search.effort.search, std::to_string(search.close), std::to_string(search.on_target),
               report::format_score(search.close_diversity),
               report::format_score(search.on_target_diversity),
               std::to_string(search.distinct_seeds), std::to_string(search.effort.evaluations),
               format_duration(seconds), rate_text(model / std::max(model + rest, 1e-9))}));
  }
  return table;
}

/// Cuts a long run of unchanged words to its ends.
Text run_text(const TextRun& run) {
  constexpr std::size_t shown_bytes = 60;
  if (run.change == TextRun::Change::added) return {run.text, Style::inserted};
  if (run.change == TextRun::Change::removed) return {run.text, Style::removed};
  if (run.text.size() < 4 * shown_bytes) return run.text;
  const std::size_t head = run.text.find(' ', shown_bytes);
  const std::size_t tail = run.text.rfind(' ', run.text.size() - shown_bytes);
  if (tail == std::string::npos || head >= tail) return run.text;
  return run.text.substr(0, head) + " […]" + run.text.substr(tail);
}

void add_gallery(const MappingResult& result, const std::vector<GeneratedFailure>& failures,
                 Document& document) {
  if (failures.empty()) return;
  report::Gallery images;
  report::List texts;
  for (const GeneratedFailure& failure : failures) {
    const Text caption(result.mistake_words(failure), Style::bad);
    const std::string note =
        fmt::format("row {}, {}{}", failure.seed_row,
                    failure.cell ? "cell " + result.cell_index(*failure.cell) : "off the map",
                    failure.doubted == true ? "; label doubted" : "");
    const auto& [seed_png, png, difference] = failure.preview;
    if (seed_png && png)
      images.items.push_back({{{*seed_png, "The seed"}, {*png, "The new input"}}, caption, note});
    if (!difference) continue;
    Text& text = texts.items.emplace_back(caption + Text(" " + note, Style::faint) + "\n");
    for (const TextRun& run : *difference) text = std::move(text) + run_text(run) + " ";
  }
  const Text legend = texts.items.empty()
                          ? "Each seed, and beside it the new input."
                          : "Words that were " + Text("removed", Style::removed) +
                                " from each seed and " + Text("added", Style::inserted) + " to it.";
  document.explain(legend + " The guards were " +
                   Text(enum_name(result.settings.guards), Style::code) +
                   "; only you can tell if it still has the seed's label.");
  document.add_detail(std::move(images)).add_detail(std::move(texts));
}

void add_failing_inputs(const MapResult& result, Document& document) {
  if (result.failing_inputs.empty()) return;
  report::Gallery images;
  report::List others;
  for (const FailingInput& input : result.failing_inputs) {
    const Text caption(input.mistake, Style::bad);
    const std::string note =
        fmt::format("row {}, cell {}", input.row, result.cell_index(input.cell));
    if (input.png) {
      images.items.push_back({{{*input.png, "The input"}}, caption, note});
      continue;
    }
    Text& line = others.items.emplace_back(caption + Text(" " + note, Style::faint));
    if (input.text) line = std::move(line) + "\n" + run_text({.text = *input.text});
  }
  document.add_detail(report::Heading{"Some of the failures"})
      .explain("Each has its label, and what the model made of it. Rows count from 0.")
      .add_detail(std::move(images))
      .add_detail(std::move(others));
}

Document start_document(const MappingResult& result, std::string topic, std::string headline) {
  Document document{std::move(topic), std::move(headline)};
  if (const auto caveat = result.subject.seen_rows_caveat(result.settings.set))
    document.explain(*caveat);
  return document;
}

void explain_maps(const MappingResult& result, bool has_targets, Document& document) {
  Names meanings;
  for (const FeatureSummary& feature : result.features) {
    if (!feature.name.empty()) meanings.push_back(feature.name + ": " + feature.meaning);
  }
  document.explain(
      {fmt::format(
           "Larger squares hold more inputs. A cell is called dark if over 80% of them fail, "
           "grey if some do, and white if it has none; it has a border if it is dark and "
           "surely over 65%.{} Labels give a cell's least value and its [index]; point at a "
           "square for its counts. The features are {}.",
           has_targets ? " Targets have a purple frame." : "", join_words(meanings, "; ")),
       Style::faint});
}

void end_document(const MappingResult& result, const ExportedFailures* files, Document& document) {
  const auto print = [&](const std::string& line) {
    document.add_summary(report::Paragraph{line});
  };
  if (files != nullptr) {
    print("Failures: " + files->failures_file.string() +
          (files->table_file == files->failures_file ? "" : ", and a table beside it"));
    if (files->images_folder) print("Images: " + files->images_folder->string());
  }
  if (const auto caveat = result.subject.seen_rows_caveat(result.settings.set)) print(*caveat);
  document.explain(
      {"Maps follow DeepHyperion (Zohdinasab, Riccio, Gambi and Tonella), and focused generation "
       "DeepAtash (Zohdinasab, Riccio and Tonella).",
       Style::faint});
}

void add_exploration(const MapResult& result, const Exploration& found, Document& document) {
  const std::string words = fmt::format(
      "In {}, {} reached {} and kept {}.{}", count_of(found.effort.evaluations, "evaluation"),
      found.effort.search, count_of(found.map.cells.size(), "cell"),
      count_of(found.failing_elites, "failure"),
      found.effort.ended == SearchEnd::interrupted ? " It was interrupted." : "");
  document.say("").add_summary(report::Paragraph{words}).say("");
  document.add_summary(map_sketch(result, found.map)).add_detail(report::Heading{"Exploration"});
  document.explain(words + " It seeks failures, so its rates are higher than those of real data.");
  add_gallery(result, found.failures, document);
}

std::string generation_headline(const GenerationResult& result) {
  const std::string start =
      result.interrupted ? "Interrupted, so any later targets were skipped. " : "";
  const std::string targets =
      result.targets.size() == 1 ? "the target" : count_of(result.targets.size(), "target");
  if (result.close == 0) return start + "No failing input was found on or next to " + targets;
  if (result.targets[0].slice) {
    return start + "Found " + count_of(result.close, "new failing input");
  }
  return fmt::format("{}Found {} for {}: {} on target and {} one cell away", start,
                     count_of(result.close, "new failing input"), targets, result.on_target,
                     result.close - result.on_target);
}

Document grid_document(const MapResult& result) {
  Document document;
  const MapSummary& map = result.map;
  const std::optional<Exploration>& exploration = result.exploration;
  document.say(map_words(result)).say("");
  // Without a domain nothing can be generated, so targets would be of no use.
  std::vector<MapCell> marks;
  for (const CellSummary& target : result.suggested_targets) {
    if (result.settings.domain) marks.push_back(target.cell);
  }
  document.add_detail(
      map_chart(result, map, "The set", exploration ? std::vector<MapCell>() : marks));
  if (exploration)
    document.add_detail(
        map_chart(result, exploration->map, "All inputs that the exploration made", marks));
  explain_maps(result, !marks.empty(), document);
  document.add_summary(map_sketch(result, map)).say("");
  if (map.failures > 0) {
    document.add_summary(cell_table(result, map.worst_cells(5)))
        .add_detail(report::Heading{"The worst cells"})
        .explain(
            "The cells are in the order of the lower end of their interval. Among so many, some "
            "look bad by chance.")
        .add_detail(cell_table(result, map.worst_cells(20)));
  }
  add_failing_inputs(result, document);
  if (exploration) add_exploration(result, *exploration, document);
  if (!marks.empty()) {
    document.add_detail(report::Heading{"Targets"})
        .say("")
        .say("Cells for 'deepassay generate --target', with the same class and features:")
        .add(cell_table(result, result.suggested_targets));
  }
  return document;
}

std::string target_title(const MappingResult& result, const TargetSummary& target) {
  if (!target.slice)
    return "Cell " + result.cell_index(target.cell) + ": " + result.cell_words(target.cell);
  return target.slice->empty() ? "Anywhere in the set" : "Where " + *target.slice;
}

}  // namespace

Document MapResult::document() const {
  Document document = start_document(*this, "where the model fails", headline());
  const bool wants_map = settings.has_own_map || exploration || !has_slices;
  Document grid = grid_document(*this);
  // A terminal is read from its end and a page from its top, so each gets the map at another place.
  for (const report::Block& block : grid.blocks) {
    if (wants_map && block.shown != report::Block::Shown::on_page)
      document.add_summary(block.content);
  }
  if (has_slices) describe_weak_spots(*this, document);
  document.add_detail(
      report::Section{"The map of two features", std::move(grid),
                      wants_map ? report::Section::Fold::unfolded : report::Section::Fold::folded});
  end_document(*this, exported ? &*exported : nullptr, document.add(report::Headline{}));
  return document;
}

Document GenerationResult::document() const {
  Document document = start_document(*this, "focused test generation", generation_headline(*this));
  std::vector<MapCell> marks;
  for (const TargetSummary& target : targets) {
    if (!target.slice) marks.push_back(target.cell);
  }
  Document maps;
  maps.say(map_words(*this))
      .say("")
      .add_detail(map_chart(*this, map, "Before: the set", marks))
      .add_detail(map_chart(*this, map_after, "After: with the new failures", marks));
  explain_maps(*this, !marks.empty(), maps);
  if (!marks.empty()) std::ranges::move(maps.blocks, std::back_inserter(document.blocks));
  for (const TargetSummary& target : targets) {
    const std::string title = target_title(*this, target);
    document.add_summary(report::Paragraph{title}).add_detail(report::Heading{title});
    document.say(target_words(target));
    add_gallery(*this, target.failures, document);
    report::Section search{.title = "The search's measures", .fold = report::Section::Fold::folded};
    search.body
        .say(
            "TC counts the failures on or next to the target, and TT those on it. TCD and TTD are "
            "the fractions of all searches' clusters of failures that one search reaches.")
        .add(search_table(target));
    // Fewer than four failures are not clustered, so their layout shows nothing.
    if (target.layout.size() >= 4) search.body.add(layout_chart(target));
    document.add_detail(std::move(search));
    if (target.slice && target.searches.size() == 1) {
      document.say("");
    } else {
      document.add_summary(search_table(target));
    }
  }
  if (marks.empty()) {
    document.add_detail(
        report::Section{"The map of two features", std::move(maps), report::Section::Fold::folded});
  }
  end_document(*this, close > 0 ? &exported : nullptr, document.add(report::Headline{}));
  return document;
}

}  // namespace deepassay::generation
