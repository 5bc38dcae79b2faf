#pragma once

#include <map>
#include <optional>

#include "app/study/measures.hpp"
#include "app/study/run_files.hpp"
#include "methods/context.hpp"

namespace deepassay::study {

/// One command of a study. All its paths are absolute.
struct StudyRun {
  /// Such as "search/digits/0": its part, its levels and its repeat.
  std::string name;
  Levels labels;
  Path folder;
  Names words;
  /// The files that are written into its folder, by name.
  std::map<std::string, std::string> files;
  /// If deepassay.yaml is among those files, this is where its paths start.
  std::optional<Path> project_folder;
  /// The paths that it may read. Any value may be one, so many of these do not exist.
  std::vector<InputPath> inputs;
  std::vector<StudyMeasure> measures;
};

struct StudyPart {
  std::string name;
  std::vector<StudyRun> runs;
};

/// A study file at one size, with its variables filled in.
struct StudyDesign {
  std::string title;
  std::optional<std::string> size;
  Names notes;
  /// They run in this order, since a later part may read what an earlier one wrote.
  std::vector<StudyPart> parts;
  /// All the factors that label observations, from `part` to `measure`.
  Names factors;
  Setting tables;
  Setting comparisons;
};

/// Reads the file that the command line names. Throws InputError.
StudyDesign read_design(const Context& context);

}  // namespace deepassay::study
