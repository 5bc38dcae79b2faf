#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/files.hpp"
#include "formats/setting.hpp"
#include "project/subject.hpp"

namespace deepassay::generation {

enum class Guards : std::uint8_t { strict, paper };

/// A search ends at whichever limit it meets first.
struct Budget {
  std::optional<double> seconds;
  std::optional<std::size_t> evaluations;
};

/// The section `generation:`. docs/generation.md has the meanings.
struct Settings {
  std::size_t set = Subject::test_index;
  std::optional<std::size_t> label;
  /// Not a key: if there are any, only these rows of the set are studied. In order.
  std::vector<std::size_t> rows;
  std::optional<double> threshold;
  std::optional<int> cells;
  bool published_edges = false;
  Budget budget;
  Names searches{"steered"};
  std::optional<std::string> space;
  std::optional<std::size_t> archive;
  std::size_t population = 100;
  bool until_full = false;
  Guards guards = Guards::strict;
  bool ramp = false;
  double strength = 1;
  std::optional<Path> wordnet;
  std::optional<Path> lexicon;
  /// For domain, features, bounds and target, which only the data can check.
  Setting section;
};

/// Throws InputError for an unknown key.
void check_keys(const Setting& section);

/// Paths are relative to `folder`. Throws InputError.
Settings read_settings(const Setting& section, const Subject& subject, const Path& folder);

}  // namespace deepassay::generation
