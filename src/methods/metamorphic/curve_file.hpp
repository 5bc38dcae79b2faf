#pragma once

#include "methods/metamorphic/curves.hpp"

// Loss curves in CSV; docs/metamorphic.md has the columns.
namespace deepassay::metamorphic {

/// Throws InputError.
std::vector<Family> read_curves(const Path& path);

/// The held-out losses, as read_curves takes them.
std::string curves_csv(const std::vector<Family>& families);

/// The stored curves of a version that is taken to be right.
class TrustedCurves {
 public:
  /// Throws InputError.
  explicit TrustedCurves(const std::optional<Path>& path);

  /// Throws InputError if there are curves, but none of this relation.
  const Family* of(const std::string& relation) const;
  bool empty() const { return families_.empty(); }

 private:
  Path path_;
  std::vector<Family> families_;
};

/// The body of a result for the curves in a file. Throws InputError.
Json judge_curve_file(const Path& path, const Criteria& criteria);

}  // namespace deepassay::metamorphic
