#pragma once

#include <map>
#include <optional>

#include "app/study/measures.hpp"
#include "app/study/run_files.hpp"

namespace deepassay::study {

/// One command of a study. All its paths are absolute.
struct Run {
  /// Such as "search/digits/0": its part, its levels and its repeat.
  std::string name;
  Json labels;
  Path folder;
  Names words;
  /// Written into its folder, by name.
  std::map<std::string, std::string> files;
  /// If deepassay.yaml is among them: where its paths start.
  std::optional<Path> project_folder;
  /// What it may read. Those that do not exist were only words.
  std::vector<InputPath> inputs;
  std::vector<Measure> measures;
};

struct Part {
  std::string name;
  std::vector<Run> runs;
};

/// A study file at one size, with its variables filled in.
struct Design {
  std::string title;
  std::optional<std::string> size;
  Names notes;
  Path out;
  /// A later one may read what an earlier one wrote.
  std::vector<Part> parts;
  /// All that observations are labelled with, from `part` to `measure`.
  Names factors;
  Setting tables;
  Setting comparisons;
};

struct Request {
  Path file;
  std::optional<std::string> size;
  Path data;
  std::optional<Path> out;
  /// Each is NAME=VALUE.
  Names variables;
  std::optional<std::int64_t> seed;
};

inline constexpr std::size_t max_runs = 20'000;

/// Throws InputError.
Design read_design(const Request& request);

}  // namespace deepassay::study
