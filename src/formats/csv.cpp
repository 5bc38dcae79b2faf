#include "formats/csv.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "formats/bytes.hpp"
#include "formats/csv_records.hpp"
#include "formats/decimal_mark.hpp"
#include "formats/grouped_numbers.hpp"

namespace deepassay {
namespace {

/// This limit keeps a file that is one endless line from exhausting the memory.
constexpr std::size_t max_columns = 1'000'000;

bool is_number(std::string_view cell) { return parse_number(cell) || parse_number(cell, ','); }

/// Returns the first records, from which the table's form is judged. Fifty outnumber any title, and
/// keep the guess cheap on a large file.
std::vector<Names> sample_records(std::string_view text, char delimiter) {
  std::vector<Names> sample;
  for (CsvRecords records(text, delimiter); sample.size() < 50 && records.next();) {
    if (records.cells().size() > max_columns) {
      throw InputError("line {} has more than the limit of {} columns", records.line(),
                       max_columns);
    }
    sample.emplace_back(records.cells().begin(), records.cells().end());
  }
  return sample;
}

struct CommonWidth {
  std::size_t width = 0;
  std::size_t records = 0;
};

CommonWidth common_width(const std::vector<Names>& sample) {
  std::map<std::size_t, std::size_t> counts;
  for (const Names& record : sample) ++counts[record.size()];
  CommonWidth common;
  for (const auto& [width, records] : counts) {
    if (records >= common.records) common = {width, records};
  }
  return common;
}

/// Finds the table's width, so that blanks at the end of most rows do not hide the last columns.
std::size_t table_width(std::string_view text, char delimiter, const std::vector<Names>& sample) {
  const std::size_t usual = common_width(sample).width;
  std::size_t widest = usual;
  std::size_t written = max_columns;
  CsvRecords records(text, delimiter);
  for (std::size_t i = 0; i < sample.size() && records.next(); ++i) {
    if (sample[i].size() == usual) written = std::min(written, records.written_cells());
    widest = std::max(widest, sample[i].size());
  }
  return std::min(widest, written);
}

/// Returns 2 for a record of numbers, 1 for a label and then numbers, and otherwise 0.
std::size_t number_votes(const Names& record, char delimiter) {
  // Between spaces, a blank cell or "1," is the remnant of another delimiter.
  const auto is_value = [&](const std::string& cell) {
    return delimiter == ' ' ? is_number(cell) && !cell.ends_with(',')
                            : cell.empty() || is_number(cell);
  };
  if (!std::all_of(record.begin() + 1, record.end(), is_value)) return 0;
  if (is_value(record[0])) return 2;
  return record.size() > 1 && record[0].find_first_of("\t;|,") == std::string::npos ? 1 : 0;
}

/// Returns a vote for each record that has the usual width, and more for those that become numbers,
/// so that even one row of values outvotes a title.
std::size_t delimiter_votes(std::string_view text, char delimiter, bool has_rival) {
  const std::vector<Names> sample = sample_records(text, delimiter);
  if (sample.empty()) return 0;
  const CommonWidth common = common_width(sample);
  std::size_t votes = common.width > 1 ? common.records : 0;
  // A title such as "Accuracy, by seed" must not turn decimal commas into delimiters.
  const std::string_view first_line = text.substr(0, text.find_first_of("\r\n"));
  if (delimiter == ',' && votes > 1 && sample[0].size() == common.width &&
      first_line.find(", ") != std::string_view::npos)
    --votes;
  const Names& last = sample.back();
  // Any prose has spaces, so they count only beside numbers.
  if (delimiter == ' ' && (last.size() < 2 || number_votes(last, delimiter) == 0))
    return !has_rival && is_number(last[0]) ? votes : 0;
  std::size_t for_numbers = 0;
  bool splits_last = false;
  CsvRecords records(text, delimiter);
  for (const Names& record : sample) {
    splits_last = records.next() && records.written_cells() > 1;
    if (splits_last) for_numbers += number_votes(record, delimiter);
  }
  // If the last record stays whole, it may be a single column below a title such as "Run;1".
  return splits_last ? votes + for_numbers : votes;
}

bool is_title(const Names& record, std::size_t width) {
  return record.size() < width &&
         std::ranges::any_of(
             record, [](const std::string& cell) { return !cell.empty() && !is_number(cell); });
}

bool looks_like_header(const Names& first, const Names& second) {
  std::size_t words = 0;
  std::size_t numbers = 0;
  bool counts_up = first.size() >= 3;  // Columns are often named 0, 1, 2, ... or 1, 2, 3, ...
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (is_number(second[i])) ++(is_number(first[i]) ? numbers : words);
    counts_up = counts_up && first[i] == std::to_string(first[0] == "1" ? i + 1 : i);
  }
  if (counts_up || (words > 0) == (numbers > 0)) {
    throw InputError(
        "its first row ({}) may be column names or data; say which with "
        "'header: true' or 'header: false'",
        quote(join_words(first, ", ")));
  }
  return words > 0;
}

}  // namespace

bool is_missing(std::string_view cell) {
  static const std::set<std::string> marks{"", "-", "?", "na", "n/a", "#n/a", "nan", "null"};
  return cell.size() <= 4 && marks.contains(to_lower(cell));
}

char find_delimiter(std::string_view text, bool is_list_of_numbers) {
  // Comment lines are skipped, because they may hold anything and there may be many.
  while (text.starts_with("# ") && text.find('\n') != std::string_view::npos)
    text.remove_prefix(text.find('\n') + 1);
  char best = ',';
  std::size_t most_votes = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    try {
      const std::size_t votes = delimiter_votes(text, delimiter, most_votes > 0);
      // The comma loses ties, as it may be a decimal mark.
      const bool wins_tie = best == ',' && (delimiter != ' ' || is_list_of_numbers);
      if (votes == 0 || votes < most_votes || (votes == most_votes && !wins_tie)) continue;
      best = delimiter;
      most_votes = votes;
    } catch (const InputError&) {
      continue;  // Quotes look misplaced under the wrong delimiter.
    }
  }
  return best;
}

Csv::Csv(std::string_view file, const CsvOptions& options)
    : text_(decode_text(file)),
      delimiter_(options.delimiter ? *options.delimiter : find_delimiter(text_, false)),
      missing_values_(options.missing_values) {
  locate_table(options.header);
  index_names();
  decimal_mark_ = options.decimal_mark ? *options.decimal_mark : find_decimal_mark(*this);
}

Csv Csv::of_rows(Names names, std::string rows, const CsvOptions& options) {
  Csv table;
  table.text_ = std::move(rows);
  table.width_ = names.size();
  table.names_ = std::move(names);
  table.missing_values_ = options.missing_values;
  table.is_converted_ = true;
  table.index_names();
  return table;
}

void Csv::index_names() {
  for (std::size_t column = 0; column < names_.size(); ++column)
    columns_by_name_[to_lower(names_[column])].push_back(column);
}

void Csv::locate_table(std::optional<bool> header) {
  std::vector<Names> sample = sample_records(text_, delimiter_);
  const std::size_t full_width = table_width(text_, delimiter_, sample);
  // NumPy's savetxt puts "# " before the header.
  for (Names& record : sample) {
    if (record[0] == "#" && record.size() > full_width) record.erase(record.begin());
    if (record[0].starts_with("# ")) record[0].erase(0, 2);
  }
  while (skipped_records_ < sample.size() && is_title(sample[skipped_records_], full_width)) {
    ++skipped_records_;
  }
  const std::span<const Names> table = std::span(sample).subspan(skipped_records_);
  if (table.size() < (header == false ? 1 : 2))
    throw InputError("it has too few rows to be a table");
  const auto is_blank = [&](const Names& row) {
    return row.size() > margin_ && row[margin_].empty();
  };
  while (std::ranges::all_of(table, is_blank)) ++margin_;
  width_ = full_width - margin_;
  if (!(header ? *header : looks_like_header(table[0], table[1]))) {
    // With no header below it, a short record with a number may be data, and must not vanish.
    const auto has_number = [](const Names& record) {
      return std::ranges::any_of(record, is_number);
    };
    if (std::ranges::any_of(std::span(sample).first(skipped_records_), has_number))
      skipped_records_ = 0;
    return;
  }
  if (table[0].size() != full_width) {
    throw InputError("its header names {} columns, but its rows have {}", table[0].size() - margin_,
                     width_);
  }
  names_.assign(table[0].begin() + static_cast<std::ptrdiff_t>(margin_), table[0].end());
  ++skipped_records_;
}

std::optional<std::size_t> Csv::named_column(std::string_view name) const {
  const auto found = columns_by_name_.find(to_lower(name));
  if (found == columns_by_name_.end()) return std::nullopt;
  std::vector<std::size_t> columns = found->second;
  const auto differs = [&](std::size_t column) { return names_[column] != name; };
  if (!std::ranges::all_of(columns, differs)) std::erase_if(columns, differs);
  if (columns.size() > 1)
    throw InputError("{} columns are named {}; rename them", columns.size(), quote(name));
  return columns[0];
}

std::size_t Csv::find_column(std::string_view name) const {
  if (const std::optional<std::size_t> named = named_column(name)) return *named;
  const std::optional<double> index = parse_number(name);
  const auto width = static_cast<double>(width_);
  if (index && *index == std::floor(*index) && *index >= -width && *index < width) {
    return static_cast<std::size_t>(*index < 0 ? width + *index : *index);
  }
  if (!index && !names_.empty() && std::ranges::all_of(names_, is_number)) {
    throw InputError("it has no column {}, and seems to have no header; give the column's index",
                     quote(name));
  }
  if (!index && !names_.empty()) throw InputError("{}", unknown_name("column", name, names_));
  throw InputError("it has no column {}; its columns are numbered 0 to {}", quote(name),
                   width_ - 1);
}

std::string Csv::describe_column(std::size_t column) const {
  return "column " + (names_.empty() ? std::to_string(column) : quote(names_[column]));
}

void Csv::for_each_row(const std::function<bool(const CsvRow&)>& visit) const {
  CsvRecords records(text_, delimiter_, is_converted_);
  std::vector<std::string_view> cells;
  for (std::size_t index = 0; records.next(); ++index) {
    if (index < skipped_records_) continue;
    throw_if_interrupted();
    cells = records.cells();
    // A line that is cut short is an error, but one that ends in blank cells is not.
    cells.resize(std::max(cells.size(), std::min(records.written_cells(), margin_ + width_)));
    if (cells.size() != margin_ + width_) {
      throw InputError("line {} has {}, but the table has {} columns; complete or remove the line",
                       records.line(), count_of(cells.size(), "value"), margin_ + width_);
    }
    if (!visit({is_converted_ ? index + 1 : records.line(), std::span(cells).subspan(margin_)}))
      return;
  }
}

std::optional<double> Csv::number(std::string_view cell) const {
  const std::optional<double> plain = parse_number(cell, decimal_mark_);
  // Nothing tells what a comma in a text of a converted table means.
  return plain || is_converted_ ? plain : parse_grouped_number(cell, decimal_mark_);
}

bool Csv::is_missing(std::string_view cell) const {
  if (!missing_values_) return deepassay::is_missing(cell);
  const std::optional<double> value = number(cell);
  return cell.empty() || std::ranges::count(*missing_values_, cell) > 0 ||
         (value && (std::isnan(*value) || is_marked_missing(*value)));
}

bool Csv::is_marked_missing(double number) const {
  const auto is_same = [&](const std::string& mark) { return parse_number(mark) == number; };
  return missing_values_ && std::ranges::any_of(*missing_values_, is_same);
}

bool Csv::is_na_a_code(const Names& other_words) const {
  const auto is_code = [](const std::string& word) {
    return word.size() == 2 &&
           std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
  };
  return !missing_values_ &&
         2 * std::ranges::count_if(other_words, is_code) > std::ssize(other_words);
}

}  // namespace deepassay
