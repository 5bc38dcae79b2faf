#pragma once

#include <cstdlib>

#include "support/files.hpp"

namespace deepassay {

/// For tests that read ../shared, which is not part of the project. CI must have it.
class Shared : public testing::Test {
 protected:
  static Path shared(const std::string& name) { return source_folder() / "../shared" / name; }

  void SetUp() override {
    if (exists(shared("reference"))) return;
    const char* ci = std::getenv("CI");  // NOLINT(concurrency-mt-unsafe)
    if (ci != nullptr && std::string_view(ci) == "true") FAIL() << "../shared is missing";
    GTEST_SKIP() << "../shared is missing";
  }
};

}  // namespace deepassay
