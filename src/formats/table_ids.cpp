#include "formats/table_ids.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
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

/// Whether each row has a unique word or integer. The integers must also be sorted or densely
/// packed, since measurements would be unsorted and would repeat in so narrow a range.
bool tells_rows_apart(const Csv& csv, std::size_t column) {
  // In fewer rows, a measurement may well have no value twice.
  constexpr std::size_t least_rows = 20;
  std::set<std::string> cells;
  std::vector<double> numbers;
  bool all_differ = true;
  csv.for_each_row([&](const CsvRow& row) {
    const std::optional<double> number = csv.number(row.cells[column]);
    if (number) numbers.push_back(*number);
    all_differ =
        (!number || *number == std::floor(*number)) && cells.emplace(row.cells[column]).second;
    return all_differ;
  });
  if (!all_differ || cells.size() < least_rows) return false;
  return std::ranges::is_sorted(numbers) || std::ranges::max(numbers) - std::ranges::min(numbers) <
                                                2 * static_cast<double>(numbers.size());
}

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

bool holds_ids(const Csv& csv, std::size_t column) {
  if (csv.names().empty()) return false;
  const std::string& name = csv.names()[column];
  return is_named_as_id(name) || (may_name_row_numbers(name) && tells_rows_apart(csv, column));
}

std::string ids_left_out(Names columns) {
  std::ranges::transform(columns, columns.begin(), quote);
  return "left out of the inputs, as ids: " + join_words(columns) +
         "; list a column under 'ids' to keep it, or under 'drop' to confirm this";
}

}  // namespace deepassay
