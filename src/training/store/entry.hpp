#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/array.hpp"
#include "core/json.hpp"

namespace deepassay {

/// The content of one file in a store; docs/reference/store.md lists the files.
///
/// A file has the line `deepassay-entry 1 CHECKSUM`, then a line of JSON with `facts` and a list of
/// `arrays`, and then those arrays' bytes, little-endian. The checksum is the XXH3-128 of the
/// file's name followed by the hexadecimal XXH3-128 of everything after the first line.
///
/// An outcomes entry has each input's loss (4 bytes) and predicted class (2 bytes). It also has the
/// outputs for a regression, for two classes, for AUC, and for originals of up to 20 classes.
/// Otherwise it has the predicted class's probability (2 bytes), and for originals the first 4,096
/// outputs. An entry with neither outputs nor probabilities gives no calibration.
///
/// A trial entry also has a fingerprint of the training, and the unchanged training always keeps
/// its weights there. Its key covers the CPU of the machine that asked for it, and it records the
/// CPU that it ran on.
struct Entry {
  Json facts = Json::object();
  std::map<std::string, Array> arrays;
};

/// The checksum covers `name` too, so that a file under another's name does not pass.
std::string encode_entry(const Entry& entry, const std::string& name);

/// Returns nothing if the bytes are damaged.
std::optional<Entry> decode_entry(std::string_view bytes, const std::string& name);

}  // namespace deepassay
