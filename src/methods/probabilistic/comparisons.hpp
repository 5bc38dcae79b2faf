#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"
#include "stats/resampling.hpp"

// Which metric files are compared, and what the results call them.
namespace deepassay::probabilistic {

struct Comparison {
  /// From the published tool's file names; for other names, "model", "mutants" and the file's stem.
  std::string subject;
  /// Empty for the original against itself.
  std::string operator_name;
  std::string parameter;
  Path original_file;
  Path mutant_file;
  stats::Pools pools;

  bool is_original() const { return operator_name.empty(); }
  /// As in the names of exported files.
  std::string id() const;
  /// For people.
  std::string label() const;
  Comparison original_against_itself() const;
};

struct FileRequest {
  /// A folder, or the original's file and then files or folders of mutants.
  std::vector<Path> paths;
  std::optional<std::string> column;
  bool same = false;
  /// If not empty, only the mutants of these operators.
  Names operators;
};

struct Comparisons {
  std::vector<Comparison> mutants;
  bool from_folder = false;
  /// The originals' files say so, or their columns have the name of a loss.
  bool lower_is_better = false;
  /// An original whose values are named by the one word "error", if there is one.
  Path named_error;
  /// Why each of a folder's mutants that is not among `mutants` could not be read.
  Names unread;
  Names warnings;

  /// Throws InputError.
  static Comparisons read(const FileRequest& request);

  /// Each against itself: what chance alone gives.
  std::vector<Comparison> originals() const;
};

}  // namespace deepassay::probabilistic
