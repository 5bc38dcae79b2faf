#include "support/subjects.hpp"

#include "core/random.hpp"
#include "formats/npz.hpp"

namespace deepassay {
namespace {

std::string blobs(std::int64_t rows, std::uint64_t seed) {
  Random random{Stream(seed)};
  std::vector<float> x;
  std::vector<float> targets;
  std::vector<std::uint8_t> labels;
  std::vector<std::uint8_t> flags;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::uint8_t label =
        std::array<std::uint8_t, 10>{1, 0, 1, 2, 1, 0, 1, 2, 1, 0}.at(row % 10);
    for (std::uint8_t column = 0; column < 4; ++column)
      x.push_back(random.normal() + (column == label ? 2.5F : 0));
    labels.push_back(label);
    flags.push_back(label == 1 ? 1 : 0);
    targets.push_back(5 + x[4 * row] - x[(4 * row) + 1] + (0.1F * random.normal()));
  }
  return to_npz({{"x", Array({rows, 4}, x)},
                 {"image", Array({rows, 2, 2}, x)},
                 {"y", Array({rows}, labels)},
                 {"flag", Array({rows}, flags)},
                 {"t", Array({rows}, targets)}});
}

}  // namespace

Project load_project(const Path& path, Purpose purpose) {
  return make_project(read_project_file(path), path.parent_path(), purpose);
}

void write_blobs(const Scratch& folder) {
  folder.write("train.npz", blobs(200, 1));
  folder.write("test.npz", blobs(100, 2));
}

Json blob_project(const Json& changes) {
  Json project = Json::parse(R"({
    "model": {"layers": [{"dense": {"name": "hidden", "units": 8, "activation": "relu"}},
                         {"dropout": 0.25},
                         {"dense": {"name": "output", "units": 3, "activation": "softmax"}}]},
    "data": {"train": "train.npz", "test": "test.npz"},
    "training": {"epochs": 4, "batch_size": 50, "learning_rate": 0.05},
    "mutation": {"instances": 4}})");
  project.merge_patch(changes);
  return project;
}

Json regression_changes() {
  return Json::parse(R"({
    "model": {"layers": [{"dense": {"name": "hidden", "units": 8, "activation": "relu"}},
                         {"dense": {"name": "output", "units": 1}}]},
    "data": {"train": {"path": "train.npz", "y": "t"}, "test": {"path": "test.npz", "y": "t"}},
    "training": {"epochs": 8}})");
}

Project load_blobs(const Scratch& folder, const Json& changes) {
  write_blobs(folder);
  return load_project(folder.write("deepassay.yaml", blob_project(changes).dump(1)));
}

}  // namespace deepassay
