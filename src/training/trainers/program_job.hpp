#pragma once

#include "core/files.hpp"
#include "training/job.hpp"

namespace deepassay {

/// What a job may ask of a program beyond its variant. docs/programs.md has the protocol.
struct ProgramRequest {
  /// It names the log file.
  std::string name = "job";
  std::optional<double> time_limit;
  /// If this is 0, the program only predicts.
  std::optional<std::size_t> stop_after_steps;
  /// The program loads these before its first step. They have its own names.
  Weights weights;
  bool wants_weights = false;
  bool wants_trace = false;
  /// Other contents for some of the files that it reads. The sets "train" and "test" are then those
  /// that the script makes of them.
  std::map<std::string, Path> raw_files;
  /// A script trains on the subject's labels, and not on its own, even without an edit.
  bool gives_labels = false;
  /// Further fields of a script's job; see hook/session.py.
  Json hook_options = Json::object();
};

struct ProgramResult {
  /// It has outcomes for the sets from Job::first_set on, whose outputs are the raw decision
  /// values.
  Instance instance;
  /// It is empty if the program has none to give.
  Weights weights;
  /// Each step records `rate`, `loss` and `gradients`, the names of the parameters that got one.
  Json trace = Json::array();
  /// The rest of its result file.
  Json facts = Json::object();
  /// These map a set's index to the targets that the script made of replaced files, and to an
  /// estimator's decision values in its own precision.
  std::map<std::size_t, std::vector<float>> own_targets;
  std::map<std::size_t, Array> decisions;
};

/// A program that fails gives an instance that says so. Throws Interrupted or RunError.
ProgramResult run_program_job(const Subject& subject, const Job& job,
                              const ProgramRequest& request);

}  // namespace deepassay
