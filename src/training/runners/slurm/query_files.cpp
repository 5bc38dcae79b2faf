#include "training/runners/slurm/query_files.hpp"

#include "core/error.hpp"
#include "core/mapping.hpp"
#include "data/derived_sets.hpp"
#include "training/store/entry.hpp"

namespace deepassay::cluster {

void write_query(const NamedSet& query, const Path& folder) {
  const std::vector<float>& targets = query.data->targets();
  Entry entry{.arrays = {{"targets", Array({std::ssize(targets)}, targets)}}};
  for (std::size_t i = 0; i < query.data->inputs().size(); ++i)
    entry.arrays[std::to_string(i)] = stored_rows(query.data->inputs()[i]);
  write_atomically(folder / (query.name + ".query"), encode_entry(entry, query.name));
}

NamedSet read_query(const std::string& name, const Path& folder, const Dataset& test) {
  const Path file = folder / (name + ".query");
  const std::optional<Entry> entry = decode_entry(map_file(file).view(), name);
  if (!entry) throw RunError("{}: is damaged", file.string());
  std::vector<Input> inputs = test.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].values = entry->arrays.at(std::to_string(i));
    inputs[i].picked.clear();
  }
  return {name,
          std::make_shared<Dataset>(std::move(inputs), entry->arrays.at("targets").to_floats())};
}

}  // namespace deepassay::cluster
