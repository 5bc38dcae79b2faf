#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "engine/device.hpp"
#include "formats/setting.hpp"
#include "project/program/program.hpp"

namespace deepassay {

struct EvaluationRequest {
  /// Model files, or folders of them.
  std::vector<Path> paths;
  /// If given, those files are weights for this architecture.
  std::optional<Path> architecture;
  std::optional<std::string> output;
  std::string set = "test";
  engine::Device device;
  int workers = 1;
  ProgramHost host;

  /// Throws InputError if there is none.
  std::vector<Path> files() const;
};

/// Scores models that were trained elsewhere, with the data, preprocessing and metric of a project
/// file in `folder`. Returns the fields that docs/results.md lists. Throws InputError.
Json evaluate_models(const Setting& project_file, const Path& folder,
                     const EvaluationRequest& request);

}  // namespace deepassay
