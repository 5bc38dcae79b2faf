#include "training/trainers/changed_rows.hpp"

#include <unordered_map>

#include "core/hash.hpp"
#include "data/sample_space.hpp"
#include "training/trainers/program_files.hpp"

namespace deepassay {
namespace {

/// It hashes values and not bytes, since an operator may return another type.
std::string digest_of_row_inputs(const Dataset& data, std::size_t row) {
  std::string parts;
  for (const Input& input : data.inputs()) {
    const std::vector<float> values = stored_samples(input, {&row, 1});
    parts +=
        digest_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  return parts;
}

}  // namespace

Json write_changed_selection(const DataView& changed, const Subject& subject, const Path& folder) {
  const Dataset& own = *subject.train();
  Names digests(own.rows());
  std::unordered_map<std::string_view, std::size_t> row_of;
  for (std::size_t row = 0; row < own.rows(); ++row) {
    digests[row] = digest_of_row_inputs(own, row);
    row_of.emplace(digests[row], row);
  }
  DataView selected = changed;
  bool has_new_inputs = false;
  for (std::size_t& row : selected.rows) {
    const std::string digest = digest_of_row_inputs(*changed.data, row);
    // A row keeps its place if it can, and with it any weight that the script gives it.
    row %= own.rows();
    if (digests[row] == digest) continue;
    const auto found = row_of.find(digest);
    has_new_inputs = has_new_inputs || found == row_of.end();
    if (found != row_of.end()) row = found->second;
  }
  Json selection = write_selection(selected, subject.task, folder);
  if (has_new_inputs) selection["inputs"] = write_inputs(changed, folder / "train", false);
  return selection;
}

}  // namespace deepassay
