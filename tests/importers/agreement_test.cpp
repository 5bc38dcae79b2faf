// Against tests/oracles/models: what Keras, ONNX Runtime and PyTorch computed from saved models.
#include <set>

#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "importers/keras/keras.hpp"
#include "importers/own_format.hpp"
#include "support/gpu.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

using Arrays = std::map<std::string, Array>;

constexpr double tolerance = 1e-4;

std::vector<Array> numbered(const Arrays& arrays, const std::string& stem) {
  std::vector<Array> list;
  while (arrays.contains(stem + std::to_string(list.size())))
    list.push_back(arrays.at(stem + std::to_string(list.size())));
  return list;
}

/// Two steps of three rows, from the file's weights and with its optimiser and loss.
Weights train_like_keras(const ImportedModel& model, const Arrays& arrays,
                         const engine::Device& device) {
  std::vector<Input> inputs;
  for (const Array& values : numbered(arrays, "x")) inputs.push_back({values});
  const Array& target = arrays.at("target");
  const Recipe recipe{.optimizer = model.training.optimizer.value_or(Optimizer()),
                      .loss = model.training.loss.value_or(Loss()),
                      .batch_size = 3,
                      .shuffle = false,
                      .clipping = model.training.clipping};
  return engine::train({.graph = model.graph,
                        .recipe = recipe,
                        .task = {target.size() / target.rows()},
                        .data = DataView::of(std::make_shared<Dataset>(inputs, target.to_floats())),
                        .start = model.weights},
                       device)
      .weights;
}

struct Errors {
  double output = 0;
  double gradient = 0;
  double training = 0;
};

Errors compare(const ImportedModel& model, const Arrays& arrays, const engine::Device& device) {
  const std::vector<Array> inputs = numbered(arrays, "x");
  const auto error_with = [&](const Weights& weights, const Array& expected) {
    const Array output = engine::predict(model.graph, weights, inputs, device);
    return expected.row_shape() == model.output_shape
               ? error_between(output.reshaped(expected.shape()), expected)
               : HUGE_VAL;
  };
  Errors errors{error_with(model.weights, arrays.at("y"))};
  if (arrays.contains("direction")) {
    const std::vector<Array> expected = numbered(arrays, "g");
    const std::vector<Array> ours =
        engine::input_gradients(model.graph, model.weights, inputs, arrays.at("direction"), device);
    for (std::size_t i = 0; i < ours.size(); ++i)
      errors.gradient = std::max(errors.gradient, error_between(ours[i], expected.at(i)));
  }
  if (arrays.contains("trained") && model.training.optimizer)
    errors.training = error_with(train_like_keras(model, arrays, device), arrays.at("trained"));
  return errors;
}

std::vector<Path> model_files(const Path& folder) {
  std::vector<Path> files;
  for (const char* name : {"whole.keras", "whole.h5", "parts.json", "whole.onnx"}) {
    if (exists(folder / name)) files.push_back(folder / name);
  }
  return files;
}

class Agreement : public testing::TestWithParam<const char*> {
 protected:
  void check(const ImportedModel& model, const Arrays& arrays, const engine::Device& device) {
    const Errors errors = compare(model, arrays, device);
    EXPECT_LT(errors.output, tolerance);
    EXPECT_LT(errors.gradient, tolerance);
    EXPECT_LT(errors.training, tolerance);
    worst_ = {std::max(worst_.output, errors.output), std::max(worst_.gradient, errors.gradient),
              std::max(worst_.training, errors.training)};
  }

  /// The last file is also checked on LibTorch's own operations and on a GPU, after a trip
  /// through our format.
  void check_case(const Path& folder) {
    const Arrays arrays = read_arrays(folder / "arrays.npz");
    ImportedModel model;
    for (const Path& file : model_files(folder)) {
      SCOPED_TRACE(file.filename().string());
      model = load_model({file});
      // An architecture in JSON need not say how it was compiled.
      if (file.stem() == "whole" && file.extension() != ".onnx") {
        EXPECT_TRUE(model.training.optimizer && model.training.loss);
      }
      check(model, arrays, {});
    }
    save_own_format(model, folder / "own.json");
    const ImportedModel again = load_model({folder / "own.json"});
    EXPECT_EQ(Json(again.graph), Json(model.graph));
    check(again, arrays, {.general_path = true});
    if (has_gpu) check(again, arrays, {.cuda = true});
  }

  const Errors& worst() const { return worst_; }

 private:
  Errors worst_;
};

TEST_P(Agreement, OutputsGradientsAndTrainingMatch) {
  const SavedModels saved(GetParam());
  const Scratch folder;
  for (const std::string& name : saved.cases()) {
    SCOPED_TRACE(name);
    EXPECT_EQ(input_error([&] { check_case(saved.unpack(name, folder)); }), "no error");
  }
  EXPECT_GT(saved.cases().size(), 40U);
  std::cout << fmt::format(
      "{}: {} cases; largest errors: output {:.1e}, gradient {:.1e}, after training {:.1e}\n",
      GetParam(), saved.cases().size(), worst().output, worst().gradient, worst().training);
}

INSTANTIATE_TEST_SUITE_P(Saved, Agreement,
                         testing::Values("keras-3.15", "tf_keras-2.19", "keras-2.2", "keras-2.0",
                                         "onnx"),
                         [](const auto& archive) {
                           std::string name = archive.param;
                           std::erase_if(name, [](char c) { return c == '-' || c == '.'; });
                           return name;
                         });

TEST(SavedModels, CoverEveryLayerTypeAndActivation) {
  std::set<std::string> used;
  const Scratch folder;
  for (const char* archive : {"keras-3.15", "tf_keras-2.19"}) {
    const SavedModels saved(archive);
    for (const std::string& name : saved.cases()) {
      for (const Layer& layer : load_model({saved.unpack(name, folder) / "whole.h5"}).graph.layers)
        used.insert({layer.type, layer.fields.value("function", "")});
    }
  }
  used.insert("cast");  // tests/python/test_retraining.py compares it with Keras.
  // tests/python/test_model_formats.py does so for these.
  used.insert({"group_norm", "random_brightness", "random_contrast"});
  for (const LayerType& type : layer_types()) EXPECT_TRUE(used.contains(type.name)) << type.name;
  used.insert("gelu_tanh");  // Only ONNX has it, in its node tests.
  for (const Term& term : activation_terms())
    EXPECT_TRUE(used.contains(std::string(term.name))) << term.name;
}

}  // namespace
}  // namespace deepassay
