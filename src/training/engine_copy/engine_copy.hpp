#pragma once

#include <functional>

#include "project/program/program.hpp"
#include "project/subject.hpp"

// The engine's copy of a script's training. It is a cache in the store, beside the script's survey,
// so it is made again whenever the script or anything that it reads changes.
namespace deepassay {

/// One measure on the test set, for the script's own model and for the engine's instances.
struct Spread {
  std::string label;
  double script = 0;
  /// Where one more instance of the engine would lie.
  double lowest = 0;
  double highest = 0;

  bool holds() const { return lowest <= script && script <= highest; }
};

/// Trains a subject's instances, and holds its file's weights against them: the metric, then the
/// loss. Throws InputError if they do not train.
using SpreadCheck = std::function<std::vector<Spread>(const Subject&)>;

struct EngineCopy {
  std::shared_ptr<const Program> program;
  /// The section `training:`. Null if the engine cannot stand in for the script.
  Json training;
  /// What the engine cannot do as the script does.
  Names obstacles;
  /// How far the engine is from the framework; null if they were not compared.
  Json check;

  bool is_usable() const { return !training.is_null(); }
};

/// Whether a project file names a script for which the engine may stand in.
bool allows_engine_copy(const Setting& file);

/// For the section `program:` of a script. Runs it, and checks the copy, unless the store has done
/// so for the same files. Throws InputError.
EngineCopy copy_script(const Setting& section, const Path& folder, const ProgramHost& host,
                       const SpreadCheck& check_spread);

/// The project file with a usable copy in the place of its `program`. Throws InputError.
Setting with_copy(Setting file, const EngineCopy& copy);

}  // namespace deepassay
