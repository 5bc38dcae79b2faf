#pragma once

#include <map>
#include <memory>

#include "formats/setting.hpp"

namespace deepassay::study {

/// Holds what each `$name` stands for in a study file. A value is expanded where it is used, so it
/// may name variables that are set later. An invalid name or expansion causes an InputError.
class Variables {
 public:
  void set(const std::string& name, const Setting& value);
  /// Sets a variable to a text whose dollar signs are not expanded.
  void set_text(const std::string& name, const std::string& text);
  /// Sets a variable for each entry of a map. It refuses the names that a study sets itself.
  void set_all(const Setting& map);

  /// Resolves a value that is just one variable, without expanding the variable's content.
  const Setting& resolve(const Setting& value) const;
  /// Within a list, a variable that is a list gives its items, and an empty one nothing.
  Setting expand(const Setting& value) const;

 private:
  const Setting& value_of(const std::string& name, const Setting& place) const;
  std::string expand_text(const Setting& value, int depth, std::size_t& size) const;
  Setting expand(const Setting& value, int depth, std::size_t& size) const;

  std::map<std::string, std::shared_ptr<const Setting>> values_;
};

/// A variable or factor needs a name of letters, digits and underscores that is not one of ours.
void require_free_name(const std::string& name, const Setting& place);

}  // namespace deepassay::study
