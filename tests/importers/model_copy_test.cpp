#include "importers/model_copy.hpp"

#include <cstring>

#include "core/random.hpp"
#include "engine/engine.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

Weights shifted(Weights weights) {
  Random random{Stream(1)};
  for (auto& [name, array] : weights) {
    std::vector<float> values = array.to_floats();
    for (float& value : values) value += static_cast<float>(random.between(0.01, 0.02));
    array = Array(array.shape(), std::move(values));
  }
  return weights;
}

void expect_round_trip(const Path& file) {
  const std::string before = content_of(file);
  const ImportedModel model = load_model({file});
  const Weights weights = shifted(model.weights);
  const Path copy = save_copy({file}, model, weights, file.parent_path() / "copy").value_or("");
  EXPECT_EQ(copy.extension(), file.extension());
  const ImportedModel again = load_model({copy});
  std::vector<Array> inputs;
  for (const auto& [name, array] : read_arrays(file.parent_path() / "arrays.npz")) {
    if (name.starts_with('x')) inputs.push_back(array);
  }
  EXPECT_EQ(error_between(engine::predict(again.graph, again.weights, inputs, {}),
                          engine::predict(model.graph, weights, inputs, {})),
            0);
  EXPECT_EQ(content_of(file), before);
}

class Copies : public testing::TestWithParam<const char*> {};

TEST_P(Copies, HoldTheNewWeightsInEveryLayout) {
  const SavedModels saved(GetParam());
  const Scratch folder;
  for (const std::string& name : saved.cases()) {
    const Path files = saved.unpack(name, folder);
    for (const char* file : {"whole.keras", "whole.h5", "parts.json", "whole.onnx"}) {
      SCOPED_TRACE(name + "/" + file);
      if (!exists(files / file)) continue;
      EXPECT_EQ(input_error([&] { expect_round_trip(files / file); }), "no error");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Saved, Copies, testing::Values("keras-3.15", "tf_keras-2.19", "onnx"),
                         [](const auto& archive) {
                           return std::string(archive.param, std::strcspn(archive.param, "-"));
                         });

}  // namespace
}  // namespace deepassay
