#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/array.hpp"
#include "core/json.hpp"

namespace deepassay {

/// The content of one file in a store; docs/store.md gives the layout.
struct Entry {
  Json facts = Json::object();
  std::map<std::string, Array> arrays;
};

/// The checksum covers `name` too, so that a file under another's name does not pass.
std::string encode_entry(const Entry& entry, const std::string& name);

/// Returns nothing if the bytes are damaged.
std::optional<Entry> decode_entry(std::string_view bytes, const std::string& name);

}  // namespace deepassay
