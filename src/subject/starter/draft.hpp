#pragma once

#include "importers/model_file.hpp"
#include "subject/raw_set.hpp"
#include "subject/starter/starter.hpp"

// A project file in the making. All throw InputError.
namespace deepassay::starter {

/// Each section as its text.
struct Draft {
  std::string model;
  std::string data;
  /// For each input, its name and its steps.
  std::vector<std::pair<std::string, Names>> preprocess;
  std::string preprocess_comment;
  std::string task;
  std::string training;
  /// Columns that were left out because they are named as ids.
  Names dropped;

  std::string render() const;
};

/// `path` as a value of a project file in `folder`.
std::string path_value(const Path& path, const Path& folder);

/// Writes the `data:` section and the steps that fit its samples to the `inputs` of a model, which
/// may be none, and reads the sets.
std::vector<RawSet> draft_data(const StarterRequest& request,
                               const std::vector<DeclaredInput>& inputs, const Path& folder,
                               Draft& draft);

/// Writes a small model that fits the sets, with its training and scaling.
void draft_small_model(const StarterRequest& request, const std::vector<RawSet>& sets,
                       Draft& draft);

/// The whole draft for a model file.
Draft draft_for_model(const StarterRequest& request, const Path& model, const Path& folder,
                      Names& guesses);

/// Finds how the model's weights expect each input to be scaled, by trying the usual ways.
void guess_scaling(const RawSet& train, const Path& folder, Draft& draft, Names& guesses);

std::string task_section(bool classifies);

}  // namespace deepassay::starter
