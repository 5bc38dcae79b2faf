#pragma once

#include <string_view>

#include "core/error.hpp"
#include "core/text.hpp"

// A registry is any list of entries that have a `name`.
namespace deepassay {

template <class Entries>
Names names_of(const Entries& entries) {
  Names names;
  for (const auto& entry : entries) names.emplace_back(entry.name);
  return names;
}

/// Returns the entry called `name`, or null.
template <class Entries>
auto find_named(Entries& entries, std::string_view name) -> decltype(&*entries.begin()) {
  for (auto& entry : entries) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

/// Returns the entry called `name`, or throws InputError with a suggestion. `what` names the kind.
template <class Entries>
auto& get_named(Entries& entries, std::string_view name, std::string_view what) {
  auto* entry = find_named(entries, name);
  if (entry == nullptr) throw InputError("{}", unknown_name(what, name, names_of(entries)));
  return *entry;
}

}  // namespace deepassay
