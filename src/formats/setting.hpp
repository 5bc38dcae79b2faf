#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace deepassay {

/// A value in a YAML file. Its accessors throw InputError naming the file, line and key.
struct Setting {
  enum class Kind : std::uint8_t { null, scalar, list, map };
  Kind kind = Kind::null;
  /// This is the setting's key in the map that holds it.
  std::string name;
  std::string scalar;
  std::vector<Setting> children;
  /// The location for error messages, such as "deepassay.yaml:12: training.epochs".
  std::string place;

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  /// Whether the value is this word, in any letter case.
  bool is(std::string_view word) const { return is_scalar() && to_lower(scalar) == word; }

  /// Returns null if the key is absent or has no value.
  const Setting* find(std::string_view key) const;
  const Setting& at(std::string_view key) const;
  /// Returns the entries of a map; none if it is empty.
  std::span<const Setting> entries() const;
  void allow_only(const Names& keys) const;
  /// Returns the items of a list, or else the value itself.
  std::span<const Setting> items() const;

  const std::string& text() const;
  /// Returns the value, which must be one of `words`.
  std::string word(const Names& words) const;
  Names texts() const;
  bool flag() const;
  double number() const;
  double positive() const;
  double non_negative() const;
  /// Returns the value, which must be in [0, 1).
  double fraction() const;
  std::int64_t integer(std::int64_t least, std::int64_t most = 1'000'000'000) const;
  Shape shape() const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> problem, Args&&... args) const {
    throw InputError("{}: {}", place, fmt::format(problem, std::forward<Args>(args)...));
  }

  /// Calls `action`, and puts this place before any InputError.
  template <class Action>
  decltype(auto) placing_errors(const Action& action) const {
    try {
      return action();
    } catch (const InputError& error) {
      fail("{}", error.what());
    }
  }
};

}  // namespace deepassay
