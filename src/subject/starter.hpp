#pragma once

#include <optional>
#include <string>

#include "core/files.hpp"

namespace deepassay {

/// Where a set lies: in one file, or with its labels in a second.
struct SetFiles {
  Path inputs;
  std::optional<Path> labels;
};

struct StarterRequest {
  SetFiles train;
  SetFiles test;
  /// The column to predict, for tables.
  std::optional<std::string> label;
  /// "classification" or "regression"; by default, whole-number labels from 0 are classes.
  std::optional<std::string> task;
};

struct StarterProject {
  std::string text;
  /// What the labels were taken for, such as "regression".
  std::string task;
};

/// A project file in `folder` for these data, with a small model that fits them.
/// Throws InputError if the data cannot be read.
StarterProject starter_project(const StarterRequest& request, const Path& folder);

/// The text of a project file to fill in.
std::string template_project();

}  // namespace deepassay
