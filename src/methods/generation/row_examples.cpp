#include "methods/generation/row_examples.hpp"

#include <algorithm>
#include <cmath>

#include "data/sources/table_origin.hpp"
#include "formats/csv_output.hpp"
#include "project/presentation.hpp"

namespace deepassay::generation {
namespace {

constexpr std::size_t most_values_shown = 5;
constexpr std::size_t longest_example_text = 240;

/// Cuts a long text between two characters of UTF-8.
std::string start_of_text(const std::string& text) {
  if (text.size() <= longest_example_text) return text;
  std::size_t length = longest_example_text;
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length) + " […]";
}

}  // namespace

RowExamples::RowExamples(const MeasuredSet& measured, const std::vector<SliceFeature>& features)
    : measured_(measured),
      stored_(measured.context.project.stored_sets[measured.context.settings.set]),
      texts_(texts_of(measured.context.project, measured.context.settings.set)) {
  for (RecordedColumn& column :
       recorded_columns(measured.context.project, measured.context.settings.set)) {
    if (column.name == recorded_index) indices_ = std::move(column.cells);
  }
  // The first feature is the label, which a caption gives. Columns of names, addresses or ids stay
  // out of a report, which others may read.
  for (const SliceFeature& one : std::span(features).subspan(1)) {
    const std::size_t levels = one.feature.levels.size();
    const bool is_common = levels > 0 && levels <= std::min<std::size_t>(50, stored_.rows() / 10);
    if (one.kind == SliceFeature::Kind::number ||
        (one.kind == SliceFeature::Kind::category && is_common))
      shown_.push_back(&one);
  }
}

report::Example RowExamples::at(std::size_t position, const std::string& caption,
                                std::span<const SliceFeature* const> first) const {
  const std::size_t row = measured_.rows[position];
  report::Example example{.row = row, .caption = caption};
  if (const std::optional<Picture>& picture = measured_.spaces[0].picture) {
    example.png = thumbnail(*picture, stored_samples(measured_.context.input(), {&row, 1}));
    return example;
  }
  if (texts_) {
    example.text = start_of_text((*texts_)[row]);
    return example;
  }
  Names names;
  Names values;
  for (const auto features : {first, std::span<const SliceFeature* const>(shown_)}) {
    for (const SliceFeature* one : features) {
      const std::string& name = one->feature.name;
      if (names.size() == most_values_shown || std::ranges::count(names, name) > 0) continue;
      const double value = one->kind == SliceFeature::Kind::missing
                               ? std::nan("")
                               : one->value_of(*measured_.genomes[position]);
      const bool is_long = !one->feature.whole && std::isfinite(value) && std::abs(value) < 1000;
      names.push_back(name);
      values.push_back(name + " " +
                       (is_long ? fmt::format("{:.4g}", value) : one->value_words(value)));
    }
  }
  // A row of a split or a shuffled set is not the same row of its table.
  std::string place;
  if (stored_.table) {
    const std::size_t line = stored_.table->lines.at(stored_row(row));
    place = stored_.table->line_word == "line" ? fmt::format(" (line {})", line)
                                               : fmt::format(" (row {} of the file)", line);
  }
  if (!indices_.empty() && !indices_[row].empty()) place = " (index " + indices_[row] + ")";
  if (!values.empty()) example.text = join_words(values, ", ") + place;
  return example;
}

std::string RowExamples::origin_header() const {
  return fmt::format("{}{}{}{}", stored_.table ? ",line" : "", indices_.empty() ? "" : ",index",
                     stored_.inputs[0].files ? ",file" : "", texts_ ? ",text" : "");
}

std::string RowExamples::origin_cells(std::size_t row) const {
  std::string cells;
  if (stored_.table) cells += fmt::format(",{}", stored_.table->lines.at(stored_row(row)));
  if (!indices_.empty()) cells += "," + csv_text(indices_[row]);
  if (stored_.inputs[0].files)
    cells += "," + csv_text(stored_.inputs[0].files->at(stored_row(row)));
  if (texts_) cells += "," + csv_text((*texts_)[row]);
  return cells;
}

}  // namespace deepassay::generation
