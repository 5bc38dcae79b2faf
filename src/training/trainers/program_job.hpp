#pragma once

#include "core/files.hpp"
#include "training/job.hpp"

namespace deepassay {

class Workspace;

/// What a job may ask of a program beyond its variant. docs/reference/programs.md has the protocol.
struct ProgramRequest {
  /// The log file gets this name.
  std::string name = "job";
  std::optional<double> time_limit;
  /// If this is 0, the program only predicts.
  std::optional<std::size_t> stop_after_steps;
  /// The program loads these weights, keyed by its own parameter names, before its first step.
  Weights weights;
  bool wants_weights = false;
  bool wants_trace = false;
  /// These files replace some that the script reads. The sets "train" and "test" are then those
  /// that the script makes of them.
  std::map<std::string, Path> raw_files;
  /// A script trains on the subject's labels, and not on its own, even without an edit.
  bool gives_labels = false;
  /// Further fields of a script's job; see hook/session.py.
  Json hook_options = Json::object();
};

struct ProgramResult {
  /// The instance has outcomes for the sets from Job::first_set on, with raw decision values as
  /// their outputs.
  Instance instance;
  /// This is empty if the program returns no weights.
  Weights weights;
  /// Each step records `rate`, `loss` and `gradients`, the names of the parameters that got one.
  Json trace = Json::array();
  /// These are the remaining fields of the program's result file.
  Json facts = Json::object();
  /// These map a set's index to the targets that the script made of replaced files, and to an
  /// estimator's decision values in its own precision.
  std::map<std::size_t, std::vector<float>> own_targets;
  std::map<std::size_t, Array> decisions;
};

/// A program that fails gives an instance that says so. Throws Interrupted or RunError.
ProgramResult run_program_job(const Subject& subject, const Job& job,
                              const ProgramRequest& request);
/// Runs the job in the caller's workspace, through which the two can talk meanwhile.
ProgramResult run_program_job(const Subject& subject, const Job& job, const ProgramRequest& request,
                              const Workspace& workspace);

}  // namespace deepassay
