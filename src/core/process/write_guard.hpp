#pragma once

#include "core/process/write_policy.hpp"

namespace deepassay {

/// Lets a process and its children write only where a policy allows, by Linux's Landlock. On a
/// kernel without it (before 5.19), or without any folder, it does nothing.
class WriteGuard {
 public:
  explicit WriteGuard(const WritePolicy& policy);
  ~WriteGuard();
  WriteGuard(const WriteGuard&) = delete;
  WriteGuard& operator=(const WriteGuard&) = delete;

  static bool is_available();

  /// Restricts the calling process. It is safe between fork and exec.
  void enforce() const;
  /// Returns the descriptor that must stay open until enforce() is called, or -1.
  int descriptor() const { return rules_; }

 private:
  int rules_ = -1;
};

}  // namespace deepassay
