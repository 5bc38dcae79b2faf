#include "methods/repair/vetted.hpp"

#include <map>

#include "core/input_files.hpp"
#include "core/mapping.hpp"
#include "core/outputs.hpp"
#include "formats/npz.hpp"

namespace deepassay::improve {

std::vector<std::size_t> vetted_rows(const Json& generation) {
  std::vector<std::size_t> rows;
  std::size_t row = 0;
  for (const Json& target : generation.value("targets", Json::array())) {
    for (const Json& failure : target.at("failures")) {
      if (failure.at("vetted") == true) rows.push_back(row);
      ++row;
    }
  }
  return rows;
}

Path save_vetted_failures(const Json& generation) {
  const Path all = generation.at("failures_file").get<std::string>();
  const std::vector<std::size_t> rows = vetted_rows(generation);
  const Npz archive(map_file(all));
  std::map<std::string, Array> arrays;
  for (const std::string& name : archive.names()) arrays[name] = archive.read(name).select(rows);
  forget_read(all);
  Path file = free_stem(all.parent_path() / "vetted", {".npz"}).string() + ".npz";
  write_output(file, to_npz(arrays));
  return file;
}

}  // namespace deepassay::improve
