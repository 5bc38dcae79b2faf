#pragma once

#include "formats/setting.hpp"
#include "importers/model_file.hpp"
#include "project/program/program.hpp"
#include "project/sections/steps.hpp"
#include "project/subject.hpp"

namespace deepassay {

struct Project {
  Subject subject;
  /// This is the whole project file, from which each method reads its own section.
  Setting file;
  /// These warn of settings that are allowed but probably not intended.
  Names warnings;
  /// This is empty unless the model comes from a model file.
  std::optional<ImportedModel> imported;
  /// The subject's sets as their files hold them, before any preprocessing.
  std::vector<RawSet> stored_sets;
  /// The preprocessing of each input of the model.
  std::vector<Pipeline> pipelines;
  /// The program that the project names, also when the engine's copy of it trains in its place.
  std::shared_ptr<const Program> program;
  /// The test set is split off data that the model file may have been trained on, so it tests our
  /// retrained instances but not the file's own weights.
  bool file_saw_test_rows = false;

  /// Returns the section with this key, which is empty if there is none.
  Setting section(std::string_view key) const;
};

/// A model file that is only evaluated needs no training set and no usable optimiser.
enum class Purpose : std::uint8_t { training, evaluation, as_data_allow };

/// Throws InputError if the file is missing, is not valid YAML or is a dissertation tool's config.
Setting read_project_file(const Path& path);

/// Reads the data that a parsed project file names, and throws InputError unless the data, model
/// and training fit together. Paths are relative to `folder`. A script runs in the host's store, by
/// default the one in `folder`. The names of the file's sections are not checked, since only the
/// registry of methods knows them all.
Project make_project(Setting file, const Path& folder, Purpose purpose = Purpose::training,
                     ProgramHost host = {});

}  // namespace deepassay
