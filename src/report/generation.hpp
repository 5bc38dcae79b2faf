#pragma once

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

std::string map_text(const Json& result);
std::string map_html(const Json& result);
std::string generation_text(const Json& result);
std::string generation_html(const Json& result);

/// What a result of `map` or `generate` says, in the words that the terminal and the page share.
class MapWords {
 public:
  explicit MapWords(const Json& result) : result_(result) {}

  /// Which inputs were mapped, and how the map is filled.
  std::string summary() const;
  std::string map_headline() const;
  std::string generation_headline() const;
  std::string exploration() const;
  /// "4 to 9", or a category's name.
  std::string range(std::size_t axis, std::size_t index) const;
  /// "3,12", as --target takes it.
  std::string index(const Json& cell) const;
  /// "moves 9, luminosity 2 to 10".
  std::string place(const Json& cell) const;
  std::string target_title(const Json& target) const;
  static std::string outcome(const Json& target);
  /// A class's name, or numbers.
  std::string label(const Json& values) const;

  // These are headed by the column names.
  std::vector<Names> cell_table(const std::vector<const Json*>& cells) const;
  static std::vector<Names> search_table(const Json& target);

  /// The cells with failures, by the lower end of their rate's interval.
  static std::vector<const Json*> worst_cells(const Json& map, std::size_t most);
  std::vector<const Json*> suggested_targets() const;
  bool has_two_features() const {
    return !result_.at("features").at(1).at("name").get<std::string>().empty();
  }

 private:
  const Json& result_;
};

}  // namespace deepassay::report
