#pragma once

#include <map>

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay::study {

/// Each is an object of labels with a `value`.
using Observations = std::vector<const Json*>;

struct Group {
  /// One for each factor; empty where the observations lack it.
  Names levels;
  Observations members;
};

/// The observations that a table or a comparison is about. All throw InputError.
class Selection {
 public:
  /// Applies the entry's `where`.
  Selection(const Setting& entry, Names factors, std::span<const Json> all);

  const Observations& observations() const { return chosen_; }
  /// Such as "epochs: 3", for each level in `where` that no observation has.
  const Names& unmatched() const { return unmatched_; }
  /// The factors under this key of the entry; none if it is absent.
  Names factors_under(const Setting& entry, std::string_view key) const;
  /// Levels come as `where` lists them, or else as they first appear.
  std::vector<Group> group(const Observations& some, const Names& by) const;

 private:
  const std::string& known(const std::string& factor, const Setting& place) const;

  Names factors_;
  Observations chosen_;
  Names unmatched_;
  std::map<std::string, std::map<std::string, std::size_t>> ranks_;
};

/// Without texts, and without NaN.
std::vector<double> numbers_of(const Observations& some);

/// Equal for 0.1 and 0.10.
std::string plain_level(const std::string& level);

/// With spaces between those that are not empty.
std::string joined_levels(Names levels);

}  // namespace deepassay::study
