#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"
#include "stats/resampling.hpp"

// This file decides which metric files are compared, and what the results call them.
namespace deepassay::probabilistic {

/// The metric values of a mutant and of its original.
struct PoolPair {
  /// These three come from the published tool's file names. Other names give "model", "mutants" and
  /// the file's stem.
  std::string subject;
  /// The operator's name is empty when the original is compared with itself.
  std::string operator_name;
  std::string parameter;
  Path original_file;
  Path mutant_file;
  stats::Pools pools;

  bool is_original() const { return operator_name.empty(); }
  /// Returns the pair's name as it appears in the names of exported files.
  std::string id() const;
  /// Returns the pair's name as reports show it.
  std::string label() const;
  PoolPair original_against_itself() const;
};

struct FileRequest {
  /// The paths are one folder, or the original's file and then files or folders of mutants.
  std::vector<Path> paths;
  std::optional<std::string> column;
  bool same = false;
  /// If it is not empty, only the mutants of these operators are read.
  Names operators;
};

struct MetricFiles {
  std::vector<PoolPair> mutants;
  bool from_folder = false;
  /// This is set if the originals' files say so, or if their columns have the name of a loss.
  bool lower_is_better = false;
  /// An original whose values are named by the one word "error", if there is one.
  Path named_error;
  /// Why each of a folder's mutants that is not among `mutants` could not be read.
  Names unread;
  Names warnings;

  /// Throws InputError if an original or all mutants are unreadable, or the files conflict.
  static MetricFiles read(const FileRequest& request);

  /// Pairs each original with itself, which shows what chance alone gives.
  std::vector<PoolPair> originals() const;
};

}  // namespace deepassay::probabilistic
