#include "methods/strengthening/set_files.hpp"

#include <fmt/ranges.h>

#include "core/outputs.hpp"
#include "data/derived_sets.hpp"
#include "formats/csv_output.hpp"
#include "formats/npz.hpp"
#include "project/presentation.hpp"

namespace deepassay::strengthening {

LabelledSet LabelledSet::of(const Project& project, std::size_t set,
                            std::vector<std::size_t> rows) {
  const RawSet& raw = project.stored_sets[set];
  LabelledSet made{rows_of(*project.subject.sets[set].data, rows), raw.labels.values.select(rows),
                   std::move(rows)};
  if (const std::optional<Names> texts = texts_of(project, set)) {
    for (const std::size_t row : made.rows) made.texts.push_back(texts->at(row));
  }
  return made;
}

LabelledSet LabelledSet::select(const std::vector<std::size_t>& positions) const {
  LabelledSet part{rows_of(*data, positions), labels.select(positions)};
  for (const std::size_t position : positions) {
    part.rows.push_back(rows[position]);
    if (!texts.empty()) part.texts.push_back(texts[position]);
  }
  return part;
}

std::string LabelledSet::label(const Task& task, std::size_t position) const {
  const auto target =
      std::span(data->targets()).subspan(position * task.target_width(), task.target_width());
  return task.is_regression() ? fmt::format("{}", fmt::join(target, " ")) : task.describe(target);
}

Path LabelledSet::save(const Task& task, const Path& stem) const {
  std::map<std::string, Array> arrays{{"y", labels}};
  for (std::size_t i = 0; i < data->inputs().size(); ++i)
    arrays[i == 0 ? "x" : fmt::format("x{}", i)] = stored_rows(data->inputs()[i]);
  std::string table = texts.empty() ? "source_row,label\n" : "source_row,label,text\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    table += fmt::format("{},{}{}\n", rows[i],
                         task.is_regression() ? label(task, i) : csv_text(label(task, i)),
                         texts.empty() ? "" : "," + csv_text(texts[i]));
  }
  const std::string name = free_stem(stem, {".npz", ".csv"}).string();
  write_outputs({{name + ".npz", to_npz(arrays)}, {name + ".csv", table}});
  return name + (texts.empty() ? ".npz" : ".csv");
}

std::optional<LabelledSet> joined(const LabelledSet& first, const LabelledSet& second) {
  if (!are_stored_alike(*first.data, *second.data) || first.texts.empty() != second.texts.empty() ||
      element_count(first.labels.row_shape()) != element_count(second.labels.row_shape()))
    return std::nullopt;
  LabelledSet both{deepassay::joined(*first.data, *second.data),
                   deepassay::joined(first.labels, second.labels), first.rows, first.texts};
  both.rows.insert(both.rows.end(), second.rows.begin(), second.rows.end());
  both.texts.insert(both.texts.end(), second.texts.begin(), second.texts.end());
  return both;
}

}  // namespace deepassay::strengthening
