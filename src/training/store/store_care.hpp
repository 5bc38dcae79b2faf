#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"

// Work on a whole store, while other processes may use it. All throw InputError, before anything is
// changed, if a folder is no store or a newer one. They return the bodies of their results.
namespace deepassay {

Json list_store(const Path& root, int workers);

Json verify_store(const Path& root, int workers);

/// An instance goes if it meets all the conditions that are set, and at least one is.
struct Pruning {
  /// It is of none of these subjects.
  std::set<std::string> kept_subjects;
  std::optional<double> older_than_seconds;
  /// Its results stay, and only its weights go. By itself, that is for all instances.
  bool weights_only = false;
  bool is_dry_run = false;
};

/// Damaged entries and the leftovers of killed processes always go.
Json prune_store(const Path& root, const Pruning& pruning, int workers);

/// Copies the sound entries that the target lacks or holds damaged. It is made if need be.
Json merge_stores(const std::vector<Path>& sources, const Path& target, int workers);

}  // namespace deepassay
