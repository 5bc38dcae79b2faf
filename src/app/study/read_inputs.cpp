#include "app/study/read_inputs.hpp"

#include <algorithm>
#include <fstream>

#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/json.hpp"
#include "core/process/process.hpp"
#include "project/program/program.hpp"

namespace deepassay::study {
namespace {

std::string digest_of_variable(const std::string& name) {
  return digest_of(environment_value(name.c_str()));
}

bool is_unchanged(const Json& file) {
  const Path path = file.at("path").get<std::string>();
  const std::optional<FileStamp> stamp = FileStamp::of(path);
  // The runs of a sweep share their data, which should not be read once for each.
  return stamp && (stamp->changed_nanoseconds == file.at("changed").get<std::int64_t>() ||
                   digest_of_path(path) == file.at("digest").get<std::string>());
}

}  // namespace

void write_input_list(const Path& file) {
  Json list{{"files", Json::array()}, {"variables", Json::object()}};
  for (const Path& path : files_read()) {
    if (const std::optional<FileStamp> stamp = FileStamp::of(path)) {
      list["files"].push_back({{"path", path.string()},
                               {"changed", stamp->changed_nanoseconds},
                               {"digest", digest_of_path(path)}});
    }
  }
  for (const std::string& name : noted_variables())
    list["variables"][name] = digest_of_variable(name);
  write_atomically(file, to_text(list) + "\n");
}

bool are_listed_inputs_unchanged(const Path& file) {
  try {
    const Json list = Json::parse(std::ifstream(file));
    for (const auto& [name, digest] : list.at("variables").items()) {
      if (digest.get<std::string>() != digest_of_variable(name)) return false;
    }
    return std::ranges::all_of(list.at("files"), is_unchanged);
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace deepassay::study
