#pragma once

#include "project/project.hpp"
#include "training/runners/runner.hpp"
#include "training/store/store.hpp"

namespace deepassay::improve {

/// What the commands of this folder work with.
struct Workplace {
  const Project& project;
  /// The project file's.
  Path project_folder;
  /// Where their files go.
  Path out;
  Runner& runner;
  Store& store;
  engine::Device device;
  int workers = 1;
  /// Says what a long step is doing.
  std::function<void(std::string_view)> announce = [](std::string_view /*step*/) {};

  /// For files of this name under `out`; another if the project itself reads one of them.
  Path free_stem(const Path& name) const;
};

}  // namespace deepassay::improve
