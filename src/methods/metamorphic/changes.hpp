#pragma once

#include <functional>

#include "data/sample_space.hpp"
#include "formats/setting.hpp"
#include "project/program/extension.hpp"

// Users compose these changes of one input into metamorphic relations.
namespace deepassay::metamorphic {

using SampleChange = std::function<void(std::vector<float>& sample, Random& random)>;

/// A sample that is being changed, with its own random numbers.
struct Draft {
  std::vector<float> sample;
  Random random;
};

using BatchChange = std::function<void(std::span<Draft>)>;

struct ChangeKind {
  std::string_view name;
  std::string_view meaning;
  bool needs_picture;
  /// Builds the change from its argument. Throws InputError if the argument is invalid.
  SampleChange (*make)(const Setting& argument, const SampleSpace& space);
};

const std::vector<ChangeKind>& change_kinds();

/// Returns where a picture keeps the value of a channel at a row and a column.
std::size_t element_at(const Picture& picture, std::size_t row, std::size_t column,
                       std::size_t channel);

/// Reads one change or a list of them, each a name or {NAME: ARGUMENT}. A picture's values stay
/// within their range, and whole numbers whole. An unknown name or bad argument throws InputError.
BatchChange read_changes(const Setting& setting, const SampleSpace& space,
                         const Extensions& extensions = {});

}  // namespace deepassay::metamorphic
