#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fields.hpp"
#include "data/sample_space.hpp"
#include "project/project.hpp"

// Inputs that were made from those of a set, and the files that they are saved in.
namespace deepassay {

struct NewInput {
  /// The input was made from this row of the set, and keeps that row's label.
  std::size_t seed = 0;
  /// There is one vector for each input of the model, with the values as the set stores them.
  std::vector<std::vector<float>> samples;
  /// This has the form of a target, or is one score that stands for a mask.
  std::vector<float> prediction;
};

/// Describes each input of one of the subject's sets.
std::vector<SampleSpace> sample_spaces(const Subject& subject, std::size_t set);

struct SavedFailures {
  Path failures_file;
  std::optional<Path> images_folder;

  void declare(Fields& fields);
};

/// Writes failures.npz into `folder`, and images as png/CLASS/*.png in place of earlier ones. The
/// folder gets "-again" if that would replace a user's file. A failed write throws RunError.
SavedFailures save_failures(const Project& project, std::size_t set,
                            std::span<const SampleSpace> spaces, std::span<const NewInput> inputs,
                            const Path& folder);

/// Returns `stem` as an absolute path, with "-again" added while the project's `data` or `model`
/// names a file with that stem. Paths in the project file start at `project_folder`.
Path stem_unread_by(const Project& project, const Path& project_folder, const Path& stem);

/// Names a saved file for a summary, which is also read away from the machine that made it.
std::string saved_file_words(const Path& file);

/// Returns a PNG of at most 96 pixels a side, in base 64, for a page.
std::string thumbnail(const Picture& picture, std::span<const float> sample);

}  // namespace deepassay
