#include "formats/table_levels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "formats/table_cells.hpp"

namespace deepassay {
namespace {

/// Each level becomes a column, so a column of free text would exhaust the memory.
constexpr std::size_t max_one_hot_levels = 10'000;
/// A float represents every integer up to 2^24 exactly.
constexpr std::size_t max_id_levels = std::size_t{1} << 24U;

/// Collects the levels of one column as they appear, each in its first spelling.
class LevelCollector {
 public:
  LevelCollector(const Csv& csv, const CategoryColumn& category, Missing missing)
      : csv_(csv), category_(category), column_(*category.column), missing_(missing) {}

  void add(const CsvRow& row) {
    const std::string_view cell = row.cells[column_.index];
    if (csv_.is_missing(cell)) {
      // Whether NA is a value depends on the other values, so it is settled at the end.
      if (cell == "NA" && first_na_line_ == 0) {
        first_na_line_ = row.line;
        levels_before_na_ = column_.levels.size();
      }
      if (cell != "NA" && missing_ == Missing::refuse)
        refuse_cell(csv_, row.line, column_.index, cell);
      return;
    }
    if (rows_++ == 0) first_line_ = row.line;
    if (counts_[std::string(category_key(csv_, cell))]++ > 0) return;
    column_.levels.emplace_back(cell);
    if (!category_.is_declared && !is_word(csv_, cell))
      refuse_cell(csv_, first_line_, column_.index, column_.levels[0]);
    require_at_most(limit());
  }

  void finish(Names& warnings) {
    // A column whose values mostly differ is free text. A small table may still have 20 levels.
    if (!category_.is_declared) require_at_most(std::clamp<std::size_t>(rows_ / 2, 20, limit()));
    if (first_na_line_ > 0) settle_na(warnings);
    if (!category_.keeps_order_of_appearance) sort_levels();
    if (category_.is_declared) return;
    warn_of_lone_levels(warnings);
    require_one_spelling();
  }

 private:
  std::size_t limit() const {
    return column_.role == Column::Role::category ? max_one_hot_levels : max_id_levels;
  }

  void require_at_most(std::size_t most) const {
    if (column_.levels.size() <= most) return;
    throw InputError(
        "{} has too many different values ({}, ...) for a category, over {}; list it under 'drop', "
        "'text' or 'files'",
        csv_.describe_column(column_.index), quote(column_.levels[0]), most);
  }

  void settle_na(Names& warnings) {
    if (!csv_.is_na_a_code(column_.levels)) {
      if (missing_ == Missing::refuse) refuse_cell(csv_, first_na_line_, column_.index, "NA");
      return;
    }
    warnings.push_back(fmt::format(
        "in {}, NA is read as a code like {}; if it means no value, set 'missing_values: [NA]'",
        csv_.describe_column(column_.index), quote(column_.levels[0])));
    column_.levels.insert(column_.levels.begin() + static_cast<std::ptrdiff_t>(levels_before_na_),
                          "NA");
  }

  void sort_levels() {
    std::ranges::sort(column_.levels, {},
                      [&](const std::string& level) { return category_key(csv_, level); });
    const auto number = [&](const std::string& level) { return csv_.number(level); };
    if (column_.role == Column::Role::category_id &&
        std::ranges::all_of(column_.levels, [&](const auto& level) { return !!number(level); })) {
      std::ranges::stable_sort(column_.levels, {}, number);
    }
  }

  void warn_of_lone_levels(Names& warnings) const {
    Names lone;
    for (const auto& [level, count] : counts_) {
      if (count == 1) lone.push_back(quote(level));
    }
    if (lone.empty() || lone.size() > 3 || rows_ < 5 * counts_.size()) return;
    warnings.push_back(
        fmt::format("{} has {} only once; if that is a misspelling, correct it, or it counts as a "
                    "value of its own",
                    csv_.describe_column(column_.index), join_words(lone)));
  }

  void require_one_spelling() const {
    std::set<std::string> seen;
    for (const std::string& level : column_.levels) {
      if (seen.insert(to_lower(level)).second) continue;
      throw InputError(
          "{} spells {} with different capitals; use one spelling, or list the column "
          "under 'categories' if they differ",
          csv_.describe_column(column_.index), quote(level));
    }
  }

  const Csv& csv_;
  CategoryColumn category_;
  Column& column_;
  Missing missing_;
  std::map<std::string, std::size_t> counts_;
  std::size_t rows_ = 0;
  std::size_t first_line_ = 0;
  /// This is 0 if no cell is NA.
  std::size_t first_na_line_ = 0;
  std::size_t levels_before_na_ = 0;
};

}  // namespace

void find_levels(const Csv& csv, std::span<const CategoryColumn> categories, Missing missing,
                 Names& warnings) {
  if (categories.empty()) return;
  std::vector<LevelCollector> collectors;
  collectors.reserve(categories.size());
  for (const CategoryColumn& category : categories) collectors.emplace_back(csv, category, missing);
  csv.for_each_row([&](const CsvRow& row) {
    for (LevelCollector& collector : collectors) collector.add(row);
    return true;
  });
  for (LevelCollector& collector : collectors) collector.finish(warnings);
}

}  // namespace deepassay
