#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/array.hpp"
#include "core/text.hpp"

struct zip;

namespace deepassay {

bool is_zip(std::string_view file);

/// A zip archive of npy files. Arrays are unpacked only when asked for. Throws InputError.
class Npz {
 public:
  explicit Npz(std::string file);

  const Names& names() const { return names_; }
  Array read(const std::string& name) const;

 private:
  std::shared_ptr<const std::string> file_;
  std::shared_ptr<zip> archive_;
  Names names_;
};

std::string to_npz(const std::map<std::string, Array>& arrays);

}  // namespace deepassay
