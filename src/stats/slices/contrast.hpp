#pragma once

#include <cstdint>
#include <span>

namespace deepassay::stats {

struct FailureCount {
  double rows = 0;
  double failures = 0;

  double rate() const { return rows > 0 ? failures / rows : 0; }
  FailureCount& operator+=(const FailureCount& more) {
    rows += more.rows;
    failures += more.failures;
    return *this;
  }
  friend FailureCount operator-(const FailureCount& whole, const FailureCount& part) {
    return {whole.rows - part.rows, whole.failures - part.failures};
  }
};

/// Compares the failures of some rows with those of the others.
struct Contrast {
  FailureCount inside;
  FailureCount outside;

  /// Whether the odds of failing are at least 1.5 times as high inside. In a large set, far smaller
  /// differences are significant, but they are not worth anybody's work.
  bool is_clearly_worse() const {
    return inside.failures > 0 && outside.rows > 0 && outside.failures < outside.rows &&
           inside.failures * (outside.rows - outside.failures) >=
               1.5 * outside.failures * (inside.rows - inside.failures);
  }
  /// Returns the failures inside that the rate outside does not account for.
  double excess() const { return inside.failures - (inside.rows * outside.rate()); }
  /// Returns the logarithm of the likelihood ratio between two rates and one.
  double evidence() const;
  /// Returns the logarithm of the one-sided p-value of Fisher's exact test. All counts are first
  /// divided by `design_effect`.
  double log_p(double design_effect = 1) const;
};

/// Estimates by what factor rows in a sequence overstate their evidence, if neighbours tend to fail
/// together and also to lie in the slice together. The factor is at least 1.
double design_effect(std::span<const std::uint8_t> fails, std::span<const std::uint8_t> is_inside);

}  // namespace deepassay::stats
