#include "formats/metric_table.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/bytes.hpp"
#include "formats/csv.hpp"
#include "formats/csv_records.hpp"
#include "formats/metric_names.hpp"
#include "formats/table.hpp"

namespace deepassay {
namespace {

/// This bounds the memory, and leaves 100 columns for the largest pool of 50,000 instances.
constexpr std::size_t max_cells = 5'000'000;

struct MetricRow {
  std::size_t line = 0;
  Names cells;
  /// This count includes the empty cells at the end of the row.
  std::size_t written_cells = 0;
};

std::optional<double> number_in(std::string_view cell) {
  return parse_number(cell, cell.find(',') == std::string_view::npos ? '.' : ',');
}

bool has_number(const MetricRow& row) {
  return std::ranges::any_of(row.cells,
                             [](const auto& cell) { return number_in(cell).has_value(); });
}

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, to_lower(cell)) > 0;
}

/// Whether the cell is a name, as opposed to a value that is mistyped, worded or missing.
bool is_label(const std::string& cell) {
  const bool is_spreadsheet_error =
      cell.starts_with('#') && cell.find_last_of("!?") == cell.size() - 1;
  const std::size_t last_word = cell.find_last_of(" (") + 1;
  const std::string_view end =
      std::string_view(cell).substr(last_word, cell.find(')', last_word) - last_word);
  const bool has_wide_digit = cell.starts_with("\xEF\xBC");
  return !is_missing(cell) && !number_in(cell) && cell.find_first_of("0123456789.") != 0 &&
         !is_spreadsheet_error && !has_wide_digit &&
         (!number_in(end) || end.find_first_of(".,") == std::string_view::npos);
}

[[noreturn]] void refuse_value(std::size_t line, const std::string& cell) {
  throw InputError("line {}: {}; write nan for an instance that diverged, or leave it out", line,
                   cell.empty() ? "a value is missing" : quote(cell) + " is not a number");
}

struct PlacedWord {
  std::size_t line = 0;
  std::string text;
};

/// The last word before the values is their name, and earlier ones are titles. Returns that name if
/// it is unusual. Throws InputError if a word stands in the place of a value.
std::string check_words_before(const std::vector<PlacedWord>& words) {
  bool is_named = false;
  for (const auto& [line, text] : words) {
    if (tells_of_failure(text) || (is_named && !is_metric_name(text))) refuse_value(line, text);
    is_named = is_metric_name(text);
  }
  return words.empty() || is_usual_header(words.back().text) ? "" : words.back().text;
}

void refuse_summary(const MetricRow& row) {
  if (!is_one_of(row.cells[0], {"mean", "average", "avg", "std", "sd", "stdev", "total", "sum",
                                "min", "max", "median", "count"})) {
    return;
  }
  throw InputError("line {}: {} is a summary, not an instance; remove it", row.line,
                   quote(row.cells[0]));
}

/// Whether the cells are 0, 1, 2, ... or 1, 2, 3, ...
bool counts_up(const Names& cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(cells[0] == "1" ? i + 1 : i)) return false;
  }
  return !cells.empty();
}

/// The rows of numbers, and the names above them.
class MetricTable {
 public:
  MetricTable(std::string_view text, char delimiter) {
    std::size_t cells = 0;
    for (CsvRecords records(text, delimiter); records.next();) {
      cells += records.cells().size();
      if (cells > max_cells) throw InputError("it has more than the limit of {} cells", max_cells);
      MetricRow row{records.line(),
                    {records.cells().begin(), records.cells().end()},
                    records.written_cells()};
      const bool is_comment = row.cells[0].starts_with("# ") || row.cells[0] == "#";
      if (row.cells[0].starts_with("# ")) row.cells[0].erase(0, 2);
      const bool is_data = has_number(row) || std::ranges::none_of(row.cells, is_label);
      if (!rows_.empty() || (is_data && row.cells[0] != "#")) {
        rows_.push_back(std::move(row));
        continue;
      }
      if (!is_comment) above_.push_back(row);
      names_ = std::move(row.cells);
      if (names_[0] == "#") names_.erase(names_.begin());
    }
    if (rows_.empty()) throw InputError("it holds no numbers; give one value for each instance");
  }

  /// Lines such as 0,99 are one number each, unless two names stand above them.
  bool splits_decimal_commas() const {
    const auto is_one_number = [](const MetricRow& row) {
      return row.cells.size() <= 2 && number_in(join_words(row.cells, ","));
    };
    const auto is_split = [](const MetricRow& row) { return row.cells.size() == 2; };
    if (names_.size() == 2 || !std::ranges::all_of(rows_, is_one_number) ||
        std::ranges::none_of(rows_, is_split)) {
      return false;
    }
    const auto breaks_count = [](const MetricRow& row, const MetricRow& next) {
      return number_in(row.cells[0]).value_or(-2) + 1 != number_in(next.cells[0]);
    };
    if (!names_.empty() || std::ranges::adjacent_find(rows_, breaks_count) != rows_.end())
      return true;
    throw InputError("{} may be one number or two columns; add a header",
                     quote(join_words(rows_[0].cells, ",")));
  }

  MetricFile values(const std::optional<std::string>& wanted) {
    if (!names_.empty() && to_lower(names_[0]).starts_with("true_label")) {
      if (wanted) throw InputError("its columns are instances; leave out --column");
      return {summary_row()};
    }
    take_numbered_header();
    const auto names_metric = [](const std::string& name) {
      return is_one_of(name, {"metric", "loss", "accuracy", "acc"});
    };
    if (rows_.size() == 1 && !wanted &&
        (names_.size() < 2 || std::ranges::none_of(names_, names_metric)))
      return only_row();
    const std::size_t chosen = choose_column(wanted);
    MetricFile file{.name = chosen < names_.size() ? names_[chosen] : ""};
    std::vector<PlacedWord> words = words_above(chosen);
    // If the last row of words is blank in this column, it is a named instance that lacks a value.
    if (!above_.empty() && above_.back().cells.size() <= chosen && !number_in(rows_[0].cells[0]) &&
        (!words.empty() || above_.back().written_cells > chosen))
      refuse_value(above_.back().line, "");
    if (!words.empty() && wanted && find_name(*wanted)) words.pop_back();
    const std::string unusual = check_words_before(words);
    if (!is_header_proven(chosen) && unusual == file.name) file.unusual_name = unusual;
    for (const MetricRow& row : rows_) {
      if (row.cells.size() > std::max(names_.size(), rows_[0].cells.size()))
        throw InputError("line {} has more cells than the first row", row.line);
      refuse_summary(row);
      file.values.push_back(value_of(row, chosen));
    }
    if (const std::optional<std::size_t> better = find_name("better"))
      file.lower_is_better = file.name == "loss" || to_lower(column(*better)[0]) == "lower";
    return file;
  }

 private:
  Names column(std::size_t index) const {
    Names cells;
    for (const MetricRow& row : rows_)
      cells.push_back(index < row.cells.size() ? row.cells[index] : "");
    return cells;
  }

  std::vector<PlacedWord> words_above(std::size_t index) const {
    std::vector<PlacedWord> words;
    for (const MetricRow& row : above_) {
      // A title above a table is narrower than its rows.
      if (row.cells.size() >= rows_[0].cells.size() && index < row.cells.size() &&
          !row.cells[index].empty())
        words.push_back({row.line, row.cells[index]});
    }
    return words;
  }

  /// A row is surely a header, not a failed instance, if another column of numbers is below it.
  bool is_header_proven(std::size_t chosen) const {
    const Names& first = rows_[0].cells;
    for (std::size_t index = 0; index < first.size(); ++index) {
      if (index != chosen && number_in(first[index])) return true;
    }
    return false;
  }

  std::optional<std::size_t> find_name(std::string_view name) const {
    const auto found = std::ranges::find(names_, to_lower(name), to_lower);
    return found == names_.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - names_.begin());
  }

  static double value_of(const MetricRow& row, std::size_t index) {
    const std::string cell = index < row.cells.size() ? row.cells[index] : "";
    if (const std::optional<double> number = number_in(cell)) return *number;
    refuse_value(row.line, cell);
  }

  static std::vector<double> values_from(const MetricRow& row, std::size_t first) {
    std::vector<double> values;
    for (std::size_t i = first; i < row.cells.size(); ++i) values.push_back(value_of(row, i));
    return values;
  }

  /// The files of probabilistic mutation testing end in a blank and then each instance's accuracy.
  std::vector<double> summary_row() const {
    const MetricRow& last = rows_.back();
    if (!last.cells[0].empty() || last.cells.size() != names_.size()) {
      throw InputError(
          "line {} should be a blank cell and {} accuracies; the file may be cut short", last.line,
          names_.size() - 1);
    }
    return values_from(last, 1);
  }

  /// pandas names columns 0, 1, ..., with a blank above its index.
  void take_numbered_header() {
    const Names& first = rows_[0].cells;
    if (!names_.empty() || rows_.size() < 2) return;
    const auto is_whole = [](const std::string& cell) {
      return cell.find_first_of(".,") == std::string::npos;
    };
    if (first == Names{"0"} && std::ranges::count_if(column(0), is_whole) == 1) {
      throw InputError(
          "its first line, 0, may be a value or the name that pandas gives a column; write 0.0, or "
          "remove the line");
    }
    const bool has_index = first[0].empty() && counts_up(Names(first.begin() + 1, first.end())) &&
                           !rows_[1].cells[0].empty();
    const bool is_numbered =
        counts_up(first) &&
        (first.size() > 2 || (first.size() == 2 && !is_whole(rows_[1].cells[0])));
    if (!has_index && !is_numbered) return;
    names_ = first;
    rows_.erase(rows_.begin());
  }

  /// Reads a table of one row, which may start with a label or with pandas' index.
  MetricFile only_row() const {
    const MetricRow& row = rows_[0];
    auto first =
        static_cast<std::size_t>(std::ranges::find_if_not(row.cells, is_label) - row.cells.begin());
    std::vector<PlacedWord> words =
        row.cells.size() == 1 ? words_above(0) : std::vector<PlacedWord>();
    for (std::size_t i = 0; i < first; ++i) words.push_back({row.line, row.cells[i]});
    const std::string unusual = check_words_before(words);
    if (first == 0 && !names_.empty() && names_[0].empty()) first = 1;
    if (names_.size() > row.cells.size() && !names_[0].empty())
      throw InputError("line {} has fewer values than there are names above it", row.line);
    return {.values = values_from(row, first),
            .name = words.empty() ? "" : words.back().text,
            .unusual_name = unusual};
  }

  std::size_t choose_column(const std::optional<std::string>& wanted) const {
    const std::size_t width = std::max(names_.size(), rows_[0].cells.size());
    if (const std::optional<std::size_t> named = find_name(wanted.value_or("metric")))
      return *named;
    if (wanted) {
      const double index = parse_number(*wanted).value_or(-1);
      if (index >= 0 && index < static_cast<double>(width) && index == std::floor(index))
        return static_cast<std::size_t>(index);
      throw InputError("it has no column {}; name one, or count from 0 to {}", quote(*wanted),
                       width - 1);
    }
    std::vector<std::size_t> numeric;
    for (std::size_t index = 0; index < width && numeric.size() < 4; ++index) {
      if (has_number({0, column(index)})) numeric.push_back(index);
    }
    if (numeric.empty()) return 0;  // The error then reports its first cell as not a number.
    // An index is not data, so pick another column, which is then reported as holding no values.
    if (numeric.size() == 1 && width > 1 && counts_up(column(numeric[0])))
      return numeric[0] == width - 1 ? 0 : width - 1;
    const bool has_index = numeric.size() > 1 && counts_up(column(numeric[0]));
    // DeepCrime and the dissertation's tool write instance, loss and metric.
    const bool is_published = has_index && numeric.size() == 3 && names_.size() < 3;
    if (is_published || numeric.size() == (has_index ? 2U : 1U)) return numeric.back();
    Names names = names_;
    std::erase(names, "");
    throw InputError("it has several columns of numbers{}; choose one with --column",
                     names.size() < 2 ? "" : " (" + printable(join_words(names)) + ")");
  }

  /// The rows of words before the first number, except comments. The last one holds the names.
  std::vector<MetricRow> above_;
  Names names_;
  std::vector<MetricRow> rows_;
};

/// Unwraps a list as Python and NumPy print it, perhaps over several lines.
void unwrap_list(std::string& text) {
  const std::string_view content = trim(text);
  if (!content.starts_with('[')) return;
  if (!content.ends_with(']')) throw InputError("its list is never closed; it may be cut short");
  text = std::string(content.substr(1, content.size() - 2));
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  for (const std::string_view wrapping : {"np.float64(", "np.float32(", ")"}) {
    std::string rest;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = text.find(wrapping, from)) != std::string::npos;
         from = at + wrapping.size())
      rest.append(text, from, at - from);
    text = std::move(rest.append(text, from));
  }
  // JSON's null must not pass for a row's label.
  if (!trim(text).empty() && !number_in(trim(text).substr(0, trim(text).find_first_of(", "))))
    throw InputError("its list must hold plain numbers");
}

}  // namespace

MetricFile parse_metric_table(std::string text, const std::optional<std::string>& column) {
  unwrap_list(text);
  // pandas writes NaN in a single column as "". Above the header, that is only an empty row.
  const std::size_t blank = text.rfind("\n\"\"");
  const std::string_view after =
      blank == std::string::npos ? "" : std::string_view(text).substr(blank + 3);
  const std::string_view next = trim(after).substr(0, trim(after).find_first_of("\r\n"));
  if (after.find_first_of("\r\n") == 0 && (next.empty() || number_in(next)))
    throw InputError(
        "a value is missing; write nan for an instance that diverged, or leave it out");
  const char delimiter = find_delimiter(text, true);
  MetricTable table(text, delimiter);
  return delimiter == ',' && table.splits_decimal_commas() ? MetricTable(text, ';').values(column)
                                                           : table.values(column);
}

}  // namespace deepassay
