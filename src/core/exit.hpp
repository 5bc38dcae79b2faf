#pragma once

#include <cstdint>

namespace deepassay {

/// The program's exit statuses, which scripts and CI systems rely on.
enum class Exit : std::uint8_t {
  done = 0,
  gate_failed = 1,
  bad_input = 2,
  unfinished = 3,
  interrupted = 130
};

}  // namespace deepassay
