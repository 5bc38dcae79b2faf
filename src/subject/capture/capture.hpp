#pragma once

#include "program/program.hpp"

namespace deepassay {

struct ScriptRequest {
  /// From the current folder, in which it runs.
  Path script;
  Names arguments;
  std::optional<std::string> python;
  /// Do not try our engine.
  bool as_program = false;
};

struct Capture {
  /// Of the project file.
  std::string text;
  /// "engine" or "program".
  std::string route;
  std::string framework;
  /// Of each set.
  Json rows = Json::object();
  /// What our engine cannot do as the script does.
  Names obstacles;
  Names notes;
  /// How far our engine is from the framework; null if they were not compared.
  Json check;
};

/// Runs the script and drafts a project for it. Its model and data go into `files`, a folder beside
/// the project file, which is replaced. Throws InputError.
Capture capture_script(const ScriptRequest& request, const Path& files, const ProgramHost& host);

}  // namespace deepassay
