#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "core/text.hpp"

struct zip;
struct zip_source;

namespace deepassay {

bool is_zip(std::string_view file);

/// Reads a zip archive, unpacking members on demand. Throws InputError if the archive is damaged.
class Zip {
 public:
  explicit Zip(Bytes file);

  const Names& names() const { return names_; }
  bool has(std::string_view name) const;
  /// A member that is stored uncompressed is not copied.
  Bytes read(const std::string& name) const;

 private:
  Bytes file_;
  std::shared_ptr<zip_source> source_;
  std::shared_ptr<zip> archive_;
  Names names_;
};

std::string to_zip(const std::map<std::string, std::string>& members);

}  // namespace deepassay
