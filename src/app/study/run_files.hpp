#pragma once

#include "app/study/variables.hpp"

// These functions make the files that a study writes into the folder of each run. They throw
// InputError for an invalid entry of the study file.
namespace deepassay::study {

/// `changes` are `{KEY.KEY: VALUE}` or a list of such maps. An empty value removes its key.
Setting with_changes(Setting project, const Setting& changes);

/// Returns the text for an entry of `copy:`, whose `from` is relative to `folder`.
std::string copied_text(const Setting& entry, const Path& folder);

struct InputPath {
  Path path;
  /// The project declares that its code reads this path, so every file under it counts as an input.
  bool is_listed = false;
};

/// Takes every value of the project for a path. Most of them name no file.
std::vector<InputPath> possible_inputs(const Setting& project, const Path& folder);

}  // namespace deepassay::study
