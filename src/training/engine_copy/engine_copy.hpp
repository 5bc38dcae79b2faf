#pragma once

#include <functional>

#include "project/program/program.hpp"
#include "project/subject.hpp"
#include "training/engine_copy/copy_check.hpp"

// The engine's copy of a script's training. It is a cache in the store, beside the script's survey,
// so it is made again whenever the script or anything that it reads changes.
namespace deepassay {

/// Trains a subject's instances, and compares its file's weights with them: the metric, then the
/// loss. Throws InputError if they do not train.
using SpreadCheck = std::function<std::vector<Spread>(const Subject&)>;

struct EngineCopy {
  std::shared_ptr<const Program> program;
  /// The section `training:`. It is null if the engine cannot stand in for the script.
  Json training;
  /// These say where the engine cannot reproduce the script's training.
  Names obstacles;
  /// This is empty if the engine was not compared with the script.
  std::optional<CopyCheck> check;

  bool is_usable() const { return !training.is_null(); }
};

/// Whether a project file names a script for which the engine may stand in.
bool allows_engine_copy(const Setting& file);

/// Runs the script of a `program:` section and checks the engine's copy of it, unless the store
/// already has that result for the same files. Throws InputError.
EngineCopy copy_script(const Setting& section, const Path& folder, const ProgramHost& host,
                       const SpreadCheck& check_spread);

/// Returns the project file with a usable copy in the place of its `program`. Throws InputError.
Setting with_copy(Setting file, const EngineCopy& copy);

}  // namespace deepassay
