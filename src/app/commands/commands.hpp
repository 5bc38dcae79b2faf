// The commands that are not methods: they set a project up, work with one model, or manage runs.
#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

/// These first bytes tell the files of `predict` and `evaluate` from other files of ours.
inline constexpr std::string_view npy_start = "\x93NUMPY";
inline constexpr std::string_view evaluation_header = "model,loss,metric,better\n";

Command init_command();
Command check_command();
Command train_command();
Command evaluate_command();
Command predict_command();
Command convert_command();
Command store_command();
Command status_command();
Command cancel_command();
/// Slurm runs this command on a node; users never call it.
Command task_command();
Command data_command();
Command study_command();

}  // namespace deepassay::app
