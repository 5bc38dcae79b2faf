#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"

namespace deepassay {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A new folder that is removed with its content.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }
  Path write(const std::string& name, std::string_view content) const;

 private:
  Path path_;
};

Path source_folder();
std::string content_of(const Path& path);
Json read_json(const Path& path);
std::vector<Path> files_ending(const Path& folder, const std::string& extension);

/// The message of the InputError that `action` throws, or "no error".
std::string input_error(const std::function<void()>& action);

}  // namespace deepassay
