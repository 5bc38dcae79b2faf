// What `run` does, step by step.
#pragma once

#include "cli/commands.hpp"
#include "project/project.hpp"

namespace deepassay::cli {

struct StepContext {
  const CommonFlags& common;
  const MutateFlags& campaign;
  const Project& project;
  /// Of the steps so far, by kind.
  const Json& results;
  /// Of the whole run, in seconds.
  double budget = 0;
};

struct Step {
  /// That of its command.
  std::string name;
  /// Why it does not apply; empty if it does.
  std::string (*obstacle)(const StepContext&);
  Exit (*run)(const StepContext&);
};

/// The cheap ones first, so that a small budget still gives most answers.
const std::vector<Step>& steps();

}  // namespace deepassay::cli
