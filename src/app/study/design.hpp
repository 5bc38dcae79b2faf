#pragma once

#include <map>
#include <optional>

#include "app/study/measures.hpp"
#include "app/study/run_files.hpp"
#include "methods/context.hpp"

namespace deepassay::study {

/// One command of a study. All its paths are absolute.
struct StudyRun {
  /// The name joins the run's part, levels and repeat, as in "search/digits/0".
  std::string name;
  Levels labels;
  Path folder;
  Names words;
  /// The files that are written into its folder, by name.
  std::map<std::string, std::string> files;
  /// If deepassay.yaml is among those files, its paths are relative to this folder.
  std::optional<Path> project_folder;
  /// The run may read these paths. Any value is taken for a path, so many of them do not exist.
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
  /// The parts run in this order, since a later part may read what an earlier one wrote.
  std::vector<StudyPart> parts;
  /// All the factors that label observations, from `part` to `measure`.
  Names factors;
  Setting tables;
  Setting comparisons;
};

/// Reads the study file that the command line names. Throws InputError if the file is invalid.
StudyDesign read_design(const Context& context);

}  // namespace deepassay::study
