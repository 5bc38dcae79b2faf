#include "formats/table_ids.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <list>
#include <set>
#include <vector>

namespace deepassay {
namespace {

/// These names also suit measurements, such as "heat index".
bool may_name_row_numbers(const std::string& name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  const Names endings{"id", "idx", "index", "key", "no", "nr", "num", "number", "row", "unnamed"};
  const Names other_words{"paid", "bid", "valid", "grid", "acid", "fluid", "liquid", "solid"};
  const auto is_ending = [&](const std::string& ending) { return letters.ends_with(ending); };
  return std::ranges::any_of(endings, is_ending) && std::ranges::none_of(other_words, is_ending);
}

/// Follows whether each row of a column has a unique word or integer.
class RowNumberCheck {
 public:
  explicit RowNumberCheck(std::size_t index) : column(index) {}

  /// Returns whether that still holds.
  bool add(const Csv& csv, std::string_view cell) {
    const std::optional<double> number = csv.number(cell);
    if (number) numbers_.push_back(*number);
    return (!number || *number == std::floor(*number)) && cells_.emplace(cell).second;
  }

  /// The integers must also be sorted or densely packed, since measurements would be unsorted and
  /// would repeat in so narrow a range.
  bool tells_rows_apart() const {
    // In fewer rows, a measurement may well have no value twice.
    constexpr std::size_t least_rows = 20;
    return cells_.size() >= least_rows && (std::ranges::is_sorted(numbers_) ||
                                           std::ranges::max(numbers_) - std::ranges::min(numbers_) <
                                               2 * static_cast<double>(numbers_.size()));
  }

  std::size_t column;

 private:
  std::set<std::string> cells_;
  std::vector<double> numbers_;
};

}  // namespace

bool is_named_as_id(const std::string& name) {
  std::string words = to_lower(name);
  std::ranges::replace_if(words, [](char c) { return c == '_' || c == '-' || c == '.'; }, ' ');
  words = " " + words + " ";
  const bool follows_small_letter =
      name.size() > 2 && std::islower(static_cast<unsigned char>(name[name.size() - 3])) != 0;
  return words.starts_with(" id ") || words.ends_with(" id ") || words.ends_with("uuid ") ||
         words.ends_with(" guid ") || name.ends_with("Id") ||
         (name.ends_with("ID") && follows_small_letter);
}

std::vector<bool> find_id_columns(const Csv& csv) {
  std::vector<bool> holds_ids(csv.width());
  std::list<RowNumberCheck> open;
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    holds_ids[column] = is_named_as_id(csv.names()[column]);
    if (!holds_ids[column] && may_name_row_numbers(csv.names()[column])) open.emplace_back(column);
  }
  csv.for_each_row([&](const CsvRow& row) {
    open.remove_if([&](RowNumberCheck& check) { return !check.add(csv, row.cells[check.column]); });
    return !open.empty();
  });
  for (const RowNumberCheck& check : open) holds_ids[check.column] = check.tells_rows_apart();
  return holds_ids;
}

std::string ids_left_out(Names columns) {
  std::ranges::transform(columns, columns.begin(), quote);
  return "left out of the inputs, as ids: " + join_words(columns) +
         "; list a column under 'ids' to keep it, or under 'drop' to confirm this";
}

}  // namespace deepassay
