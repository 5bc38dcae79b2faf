#pragma once

#include "app/study/variables.hpp"

// The files that a study writes into the folder of each run. These functions throw InputError.
namespace deepassay::study {

/// `changes` are `{KEY.KEY: VALUE}` or a list of such maps. An empty value removes its key.
Setting with_changes(Setting project, const Setting& changes);

/// Returns the text for an entry of `copy:`, whose `from` is relative to `folder`.
std::string copied_text(const Setting& entry, const Path& folder);

struct InputPath {
  Path path;
  /// The project says that its code reads it, so all that it holds counts.
  bool is_listed = false;
};

/// Takes every value of the project for a path. Most of them name no file.
std::vector<InputPath> possible_inputs(const Setting& project, const Path& folder);

}  // namespace deepassay::study
