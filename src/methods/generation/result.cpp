#include "methods/generation/result.hpp"

#include <algorithm>
#include <cmath>

#include "formats/dates.hpp"
#include "report/numbers.hpp"

namespace deepassay::generation {

void FeatureSummary::declare(Fields& fields) {
  fields("name", name, "On a map of one feature, the second has no name and one cell");
  fields("meaning", meaning, "What it measures");
  fields("bounds", bounds, "The least and the largest value on the map");
  fields("whole", whole, "Whether its values are cut to whole numbers");
  fields("levels", levels, "For a category, the names of its values");
  fields("ranges", ranges, "Each cell's least and largest value");
  fields.added("is_date", is_date, "Whether its values are seconds since 1970");
}

std::string FeatureSummary::range_words(std::size_t index) const {
  if (!levels.empty()) return levels.at(index);
  const auto [low, high] = ranges.at(index);
  if (low > high) return "none";
  if (is_date) return date_words(low) + (low == high ? "" : " to " + date_words(high));
  // Use enough digits to tell the two ends apart.
  int digits = low == high ? 6 : 3;
  const double size = std::max(-low, high);
  while (low < high && digits < 15 &&
         (size >= std::pow(10, digits) || size > (high - low) * std::pow(10, digits - 1)))
    ++digits;
  const auto shown = [&](double value) {
    return whole ? fmt::format("{:.0f}", value + 0.0) : fmt::format("{:.{}g}", value, digits);
  };
  return low == high ? shown(low) : fmt::format("{} to {}", shown(low), shown(high));
}

void CellSummary::declare(Fields& fields) {
  fields("cell", cell, "Its index for each feature");
  fields("inputs", inputs, "The inputs in it");
  fields("failures", failures, "Those on which the model fails");
  fields("rate", rate, "The fraction that fails; null without inputs");
  fields("interval", interval, "Wilson's 95% interval of that rate");
  fields("shade", shade, "Over 80% fail, some fail, it has no inputs, or none fails");
  fields("thin", thin, "It has fewer inputs than the mean of all cells");
  fields("highlighted", highlighted, "It is dark, and its interval lies above 65%");
}

void MapSummary::declare(Fields& fields) {
  fields("inputs", inputs, "The inputs on the map");
  fields("failures", failures, "Those on which the model fails");
  fields("outside", outside, "Inputs with a value that is missing or beyond the bounds");
  fields("outside_failures", outside_failures, "The failures among those");
  fields("cells", cells, "The cells that have inputs");
}

std::vector<CellSummary> MapSummary::worst_cells(std::size_t most) const {
  std::vector<CellSummary> worst = cells;
  std::erase_if(worst, [](const CellSummary& cell) { return cell.failures == 0; });
  std::ranges::stable_sort(worst, std::greater<>(), &CellSummary::least_rate);
  worst.resize(std::min(worst.size(), most));
  return worst;
}

void TextRun::declare(Fields& fields) {
  fields("change", change, "What became of these words");
  fields("text", text, "The words");
}

void GeneratedFailure::declare(Fields& fields) {
  fields("seed_row", seed_row, "The row of the set that it was made from");
  fields("values", values, "Its value for each feature");
  fields("cell", cell, "Null if it is off the map");
  fields("target", target, "The seed's class index, or its targets; empty for a mask");
  fields("prediction", prediction, "The model's answer, in the same form");
  fields("doubted", doubted, "A second classifier rejects its label; null if that cannot tell");
  fields.added("vetted", vetted, "The guards were strict, and that classifier gives it its label");
  fields.if_present("seed_png", preview.seed_png, "For an image, its seed in base 64");
  fields.if_present("png", preview.png, "For an image, the new one in base 64");
  fields.if_present("difference", preview.difference, "For a text, how it differs from its seed");
  fields.if_present("mistake", mistake, "For several labels or a mask, the failure in words");
}

void FailingInput::declare(Fields& fields) {
  fields("row", row, "Its row of the set");
  fields("cell", cell, "Its index for each feature");
  fields("mistake", mistake, "Its label and the model's answer, in words");
  fields.if_present("png", png, "For an image, a small copy in base 64");
  fields.if_present("text", text, "For a text, the text");
}

void SearchTiming::declare(Fields& fields) {
  fields("seconds", seconds, "The search's wall time");
  fields("model_seconds", model_seconds, "The time in the model, summed over the threads");
  fields("search_seconds", search_seconds, "All other time, summed over the threads");
}

void SearchEffort::declare(Fields& fields) {
  fields("search", search, "The search's name");
  fields("evaluations", evaluations, "The new inputs that the model saw");
  fields("ended", ended, "Why it stopped");
  fields("timing", timing, "What it cost");
}

void Exploration::declare(Fields& fields) {
  effort.declare(fields);
  fields("map", map, "The map of all inputs that it made");
  fields("failing_elites", failing_elites, "How many failures it kept");
  fields("failures", failures, "Up to 60 of those");
}

void SearchSummary::declare(Fields& fields) {
  effort.declare(fields);
  fields("close", close, "TC: its failures on or next to the target");
  fields("on_target", on_target, "TT: its failures on the target");
  fields("nearest", nearest,
         "The nearest that any input came, in cells; 1,000 from another category");
  fields("distinct_seeds", distinct_seeds, "The seeds that its failures come from");
  fields("mean_nearest_distance", mean_nearest_distance, "From each failure to its nearest other");
  fields("close_diversity", close_diversity, "TCD: the fraction of the clusters that it occupies");
  fields("on_target_diversity", on_target_diversity, "TTD: the same for failures on the target");
}

void LayoutDot::declare(Fields& fields) {
  fields("search", search, "The index of the search that found this failure");
  fields("cluster", cluster, "Its cluster");
  fields("x", x, "Its first coordinate");
  fields("y", y, "Its second coordinate");
}

void TargetSummary::declare(Fields& fields) {
  fields("before", before, "The set's own inputs in this cell or slice");
  fields("cell", cell, "Its index for each feature; for a slice, that of most of its inputs");
  fields.added("slice", slice,
               "The slice's description, which is empty for the whole set; null for a cell");
  fields("close", close, "TC of the first search");
  fields("on_target", on_target, "TT of the first search");
  fields("searches", searches, "The search whose failures are saved, and then its rivals");
  fields("layout", layout, "All searches' failures, laid out by t-SNE");
  fields("failures", failures, "In the order of the saved rows");
}

void MappingSettings::declare(Fields& fields) {
  fields("set", set, "The studied set");
  fields("domain", domain, "Null if none suits the data");
  fields("threshold", threshold, "The error above which a regression or a mask fails");
  fields("edges", edges, "How the cells are cut");
  fields("guards", guards, "How far an input may move from its seed");
  fields("ramp", ramp, "Whether an outline's steps grow with each attempt");
  fields("strength", strength, "The factor on the bounds for photographs");
  fields("population", population, "Children in each generation");
  fields("budget", budget.seconds, "In seconds");
  fields("evaluations", budget.evaluations, "The budget in new inputs");
  fields.added("own_map", has_own_map, "Whether the map's features or cells were set");
  fields.added("own_threshold", has_own_threshold, "Whether the threshold was set");
  if (ArchiveSettings* own = fields.group("space", of_archive)) {
    fields("space", own->space, "Only for `generate`: where failures are kept apart");
    fields("archive", own->archive, "Only for `generate`: the most failures for each target");
    fields("until_full", own->until_full, "Only for `generate`: a full archive ends a search");
  }
}

void ExportedFailures::declare_with_table(Fields& fields) {
  declare(fields);
  fields("table_file", table_file, "The same failures as a CSV table");
}

void MappingResult::declare_body(Fields& fields) {
  fields("settings", settings, "As they were used");
  fields("class", studied_class, "The studied class's index; null for all");
  fields("classes", classes, "The names of all classes");
  fields.if_present("failure_meaning", failure_meaning,
                    "For several labels or a mask, what makes an input fail");
  fields("features", features, "The map's two axes");
  fields("seeds", seeds, "The studied inputs that the model gets right");
  fields("map", map, "The map of the studied inputs");
}

std::string MappingResult::cell_index(const MapCell& cell) const {
  return has_two_features() ? fmt::format("{},{}", cell[0], cell[1]) : std::to_string(cell[0]);
}

std::string MappingResult::cell_words(const MapCell& cell) const {
  const auto of = [&](std::size_t axis) {
    return features[axis].name + " " + features[axis].range_words(cell[axis]);
  };
  return has_two_features() ? of(0) + ", " + of(1) : of(0);
}

std::string MappingResult::mistake_words(const GeneratedFailure& failure) const {
  const auto words = [&](const std::vector<float>& values) {
    if (!classes.empty()) return classes.at(static_cast<std::size_t>(std::lround(values.at(0))));
    Names numbers;
    for (const float value : values) numbers.push_back(report::format_metric(value));
    return join_words(numbers, ", ");
  };
  if (failure.mistake) return *failure.mistake;
  return words(failure.target) + ", predicted " + words(failure.prediction);
}

void MapResult::declare_body(Fields& fields) {
  if (fields.has("slices", has_slices)) {
    fields("score", score, "The studied model's metric on the whole set");
    fields("instance_scores", instance_scores, "That of each stored instance that was asked");
    fields("slices", slices, "Where the model is clearly worse, by the failures accounted for");
    fields("doubtful_labels", doubtful_labels, "Up to 10,000, the likeliest first");
    fields("label_review", label_review, "Null without classes, or with fewer than two instances");
    fields("can_generate", can_generate, "Whether `generate` applies");
    fields("can_train", can_train, "Whether more instances can be trained");
    fields("project_flags", project_flags,
           "The flags with which a further command reaches this project");
  }
  MappingResult::declare_body(fields);
  fields("suggested_targets", suggested_targets, "Cells for `generate --target`");
  fields.added("failing_inputs", failing_inputs, "Up to 16 failures from the worst cells");
  fields("exploration", exploration, "Null without --explore");
  if (ExportedFailures* own = fields.group("failures_file", exported))
    own->declare_with_table(fields);
}

void GenerationResult::declare_body(Fields& fields) {
  fields("close", close, "TC, summed over the targets");
  fields("on_target", on_target, "TT, summed over the targets");
  fields("interrupted", interrupted, "Whether Ctrl-C ended it");
  fields.added("can_repair", can_repair, "Whether `repair` applies");
  MappingResult::declare_body(fields);
  fields("map_after", map_after, "The map with the new failures");
  fields("targets", targets, "The cells that were searched for");
  exported.declare_with_table(fields);
}

std::vector<std::size_t> GenerationResult::vetted_rows() const {
  std::vector<std::size_t> rows;
  std::size_t row = 0;
  for (const TargetSummary& target : targets) {
    for (const GeneratedFailure& failure : target.failures) {
      if (failure.vetted) rows.push_back(row);
      ++row;
    }
  }
  return rows;
}

}  // namespace deepassay::generation
