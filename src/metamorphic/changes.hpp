#pragma once

#include <functional>

#include "data/sample_space.hpp"
#include "formats/setting.hpp"

// The changes of one input that users compose into relations.
namespace deepassay::metamorphic {

using SampleChange = std::function<void(std::vector<float>& sample, Random& random)>;

struct ChangeKind {
  std::string_view name;
  std::string_view meaning;
  bool needs_picture;
  /// Reads its argument. Throws InputError.
  SampleChange (*make)(const Setting& argument, const SampleSpace& space);
};

const std::vector<ChangeKind>& change_kinds();

/// One change or a list of them, each a name or {NAME: ARGUMENT}. A picture's values stay within
/// their range, and whole numbers whole. Throws InputError.
SampleChange read_changes(const Setting& setting, const SampleSpace& space);

}  // namespace deepassay::metamorphic
