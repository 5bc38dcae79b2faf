#pragma once

#include "core/text.hpp"
#include "support/files.hpp"

namespace deepassay {

struct Finished {
  /// Negative: the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
};

/// The real program, running in `folder` with an empty environment.
class RunningProgram {
 public:
  RunningProgram(const Scratch& folder, Names arguments, std::size_t file_size_limit = 0);

  void send(int signal) const;
  std::string errors_so_far() const;
  /// Returns once the program has written `words` to standard error, or has ended.
  void wait_for_error(std::string_view words) const;
  Finished wait() const;

 private:
  Scratch logs_;
  int process_;
};

Finished run_program(const Scratch& folder, const Names& arguments);

/// Expects it to succeed, and gives its JSON.
Json succeed(const Scratch& folder, Names arguments);

}  // namespace deepassay
