#pragma once

#include "methods/metamorphic/curves.hpp"

// Loss curves are read and written as CSV, whose columns docs/reference/metamorphic.md describes.
namespace deepassay::metamorphic {

/// Throws InputError if the file is not a CSV table of losses by step.
std::vector<CurveFamily> read_curves(const Path& path);

/// Returns the held-out losses, as read_curves takes them.
std::string curves_csv(const std::map<std::string, CurveFamily>& families);

/// The stored curves of a version that is taken to be right.
class TrustedCurves {
 public:
  /// Throws InputError if the file is malformed or holds the curves of several programs.
  explicit TrustedCurves(const std::optional<Path>& path);

  /// Throws InputError if there are curves, but none of this relation.
  const CurveFamily* of(const std::string& relation) const;
  bool empty() const { return families_.empty(); }

 private:
  Path path_;
  std::vector<CurveFamily> families_;
};

/// Judges each family of curves in a file as one check. A malformed file throws InputError.
MetamorphicResult judge_curve_file(const Path& path, const CurveCriteria& criteria);

}  // namespace deepassay::metamorphic
