#include "support/models.hpp"

#include <cmath>

#include "formats/npz.hpp"

namespace deepassay {

SavedModels::SavedModels(const std::string& archive)
    : archive_(content_of(source_folder() / "tests/oracles/models" / (archive + ".zip"))) {}

Names SavedModels::cases() const {
  Names names;
  for (const std::string& member : archive_.names()) {
    if (member.ends_with("/arrays.npz") && !member.starts_with("special_"))
      names.push_back(member.substr(0, member.find('/')));
  }
  return names;
}

Path SavedModels::unpack(const std::string& name, const Scratch& folder) const {
  for (const std::string& member : archive_.names()) {
    if (member.starts_with(name + "/"))
      write_atomically(folder / member, archive_.read(member).view());
  }
  return folder / name;
}

Path unpack_media(const Scratch& folder) { return SavedModels("../media").unpack("media", folder); }

std::map<std::string, Array> read_arrays(const Path& npz) {
  const Npz archive(content_of(npz));
  std::map<std::string, Array> arrays;
  for (const std::string& name : archive.names()) arrays[name] = archive.read(name);
  return arrays;
}

double error_between(const Array& ours, const Array& expected) {
  if (ours.shape() != expected.shape()) return HUGE_VAL;
  const std::vector<float> found = ours.to_floats();
  const std::vector<float> wanted = expected.to_floats();
  double largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i]))) continue;
    const double error = std::abs(found[i] - wanted[i]) / std::max(1.0F, std::abs(wanted[i]));
    largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
  }
  return largest;
}

}  // namespace deepassay
