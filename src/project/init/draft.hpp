#pragma once

#include "project/init/starter.hpp"
#include "project/project.hpp"

// Builds the text of a new project file. Unusable data or model files throw InputError.
namespace deepassay::starter {

/// The comment above a `classes` that `init` guessed, and that the next `init` does not keep.
inline constexpr std::string_view guessed_classes =
    "# A guess: the labels in the order of the model's outputs.";

/// A new project file, with each section as its text.
struct ProjectDraft {
  std::string model;
  std::string data;
  /// These keys are written into each set of `data:`, beside its paths.
  Names keys;
  /// For each input, its name and its steps.
  std::vector<std::pair<std::string, Names>> preprocess;
  std::string preprocess_comment;
  /// This is the section `classes` or `preprocess_targets`, if one is needed.
  std::string labels;
  std::string task;
  std::string training;
  /// The columns of ids that were left out, and those that the model file needs.
  Names dropped;
  Names kept_ids;
  /// This is the value of `encode` that the width of the model file's input calls for, if any.
  std::string encoding;

  std::string render() const;
};

/// Writes `path` as a value of a project file in `folder`.
std::string path_value(const Path& path, const Path& folder);

std::string list_value(Names names);

std::string data_section(const StarterRequest& request, Names keys, const Path& folder);

/// Writes the `data:` section with the draft's keys, and reads the sets.
std::vector<RawSet> write_data(const StarterRequest& request, const Path& folder,
                               ProjectDraft& draft);

/// Writes the `data:` section and the steps that fit its samples to the `inputs` of a model, which
/// may be none, and reads the sets.
std::vector<RawSet> draft_data(const StarterRequest& request,
                               const std::vector<DeclaredInput>& inputs, const Path& folder,
                               ProjectDraft& draft);

/// Writes a small model that fits the sets, with its training and scaling.
void draft_small_model(const StarterRequest& request, const std::vector<RawSet>& sets,
                       ProjectDraft& draft);

/// Writes the whole draft for a model file.
void draft_for_model(const StarterRequest& request, const Path& model, const Path& folder,
                     ProjectDraft& draft, Names& guesses);

/// Finds how the model's weights expect the data to be prepared, by trying the usual ways.
/// `project` is the draft as it stands.
void guess_preparation(const StarterRequest& request, const Project& project, const Path& folder,
                       ProjectDraft& draft, Names& guesses);

std::string task_section(const Task& task);
/// Returns the section for a task that is known only by its name.
std::string task_section(std::string_view name);

}  // namespace deepassay::starter
