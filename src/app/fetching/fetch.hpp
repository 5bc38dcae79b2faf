#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/files.hpp"
#include "core/json.hpp"

namespace deepassay::fetching {

struct Request {
  std::string name;
  /// By default, one of that name.
  std::optional<Path> folder;
  /// In place of the address of the folder that has the files.
  std::optional<std::string> mirror;
  /// In place of catalog.yaml.
  std::optional<Path> catalog;
};

/// Downloads a public data set, and unpacks it as projects read it. Returns the body of the result.
Json fetch(const Request& request, const std::function<void(const std::string&)>& announce);

}  // namespace deepassay::fetching
