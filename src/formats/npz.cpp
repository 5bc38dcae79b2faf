#include "formats/npz.hpp"

#include "core/error.hpp"
#include "formats/npy.hpp"

namespace deepassay {
namespace {

constexpr std::string_view suffix = ".npy";

}  // namespace

Npz::Npz(Bytes file) : archive_(std::move(file)) {
  for (const std::string& name : archive_.names()) {
    if (name.ends_with(suffix)) names_.push_back(name.substr(0, name.size() - suffix.size()));
  }
  if (names_.empty()) throw InputError("it is a zip archive without NumPy arrays; unpack it");
}

Array Npz::read(const std::string& name) const {
  const std::string member = name + std::string(suffix);
  if (!archive_.has(member)) {
    throw InputError("it has no array {}, only {}; choose with {{path: FILE, x: NAME, y: NAME}}",
                     quote(name), printable(join_words(names_)));
  }
  return naming_errors("array " + quote(name), [&] { return parse_npy(archive_.read(member)); });
}

std::optional<Names> Npz::read_words(const std::string& name) const {
  const std::string member = name + std::string(suffix);
  if (!archive_.has(member)) return std::nullopt;
  return naming_errors("array " + quote(name),
                       [&] { return parse_npy_words(archive_.read(member)); });
}

std::string to_npz(const std::map<std::string, Array>& arrays) {
  std::map<std::string, std::string> members;
  for (const auto& [name, array] : arrays) members[name + std::string(suffix)] = to_npy(array);
  return to_zip(members);
}

}  // namespace deepassay
