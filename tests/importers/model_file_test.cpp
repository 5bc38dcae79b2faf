// What is taken from model files, and what is refused.
#include "core/registry.hpp"
#include "formats/zip.hpp"
#include "importers/own_format.hpp"
#include "importers/prediction.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

class ModelFile : public testing::Test {
 protected:
  Path keras(const std::string& name) const {
    return SavedModels("keras-3.15").unpack(name, folder);
  }
  Path onnx(const std::string& name) const {
    return SavedModels("onnx").unpack(name, folder) / "whole.onnx";
  }

  static std::string refusal(const Path& path) {
    return input_error([&] { load_model({path}); });
  }

  /// A case's .keras file, with one text in its configuration replaced.
  Path edited(const std::string& name, const std::string& from, const std::string& to) const {
    const Zip archive(content_of(keras(name) / "whole.keras"));
    std::map<std::string, std::string> members;
    for (const std::string& member : archive.names()) members[member] = archive.read(member).view();
    std::string& config = members.at("config.json");
    config.replace(config.find(from), from.size(), to);
    return folder.write("edited.keras", to_zip(members));
  }

  Scratch folder;
};

Names types_in(const Graph& graph) {
  Names types;
  for (const Layer& layer : graph.layers)
    types.push_back(layer.fields.value("function", layer.fields.value("operator", layer.type)));
  return types;
}

TEST_F(ModelFile, WhatCannotBeReadIsRefusedByNameWithAWayOut) {
  for (const char* file : {"whole.keras", "whole.h5"}) {
    EXPECT_THAT(refusal(keras("special_lambda") / file),
                HasSubstr("layer 'scale' (Lambda): a Lambda layer is Python code"));
    EXPECT_THAT(refusal(keras("special_unsupported") / file),
                HasSubstr("layer 'deep' (Conv3D): this layer is not supported; replace"));
  }
  EXPECT_THAT(refusal(onnx("special_unsupported")), HasSubstr("'Atan' and 'Sinh'"));
  EXPECT_THAT(refusal(keras("nested_deep") / "parts.weights.h5"),
              HasSubstr("weights without an architecture"));
  EXPECT_THAT(refusal(folder.write("m.pkl", "\x80\x04\x95xyz")), HasSubstr("pickle"));
  EXPECT_THAT(refusal(folder.write("m.pt", to_zip({{"archive/data.pkl", "\x80\x02"}}))),
              HasSubstr("torch.onnx.export"));
  folder.write("saved/saved_model.pb", "x");
  EXPECT_THAT(refusal(folder / "saved"), HasSubstr("SavedModel"));
  std::filesystem::remove(keras("nested_twice") / "parts.weights.h5");
  EXPECT_THAT(refusal(folder / "nested_twice/parts.json"),
              HasSubstr("an architecture without weights"));
}

TEST_F(ModelFile, AnUnknownOptionIsNeverIgnored) {
  EXPECT_THAT(refusal(edited("LSTM_3", R"("stateful": false)", R"("stateful": true)")),
              HasSubstr("its option 'stateful' is 'true'"));
  EXPECT_THAT(refusal(edited("LSTM_3", R"("units": 3)", R"("units": 300000)")),
              HasSubstr("more than the limit"));
  EXPECT_THAT(refusal(edited("LSTM_3", R"("units": 3)", R"("units": 4)")),
              HasSubstr("have the shape [3, 12], but its architecture needs [3, 16]"));
  EXPECT_THAT(refusal(edited("LSTM_3", R"("keras.layers", "class_name": "LSTM")",
                             R"("mine", "class_name": "LSTM")")),
              HasSubstr("not supported"));
}

TEST_F(ModelFile, InKeras3ALayerMayTrainInsideAFrozenModel) {
  const Graph graph = load_model({edited("transfer", R"("dense_1", "trainable": false)",
                                         R"("dense_1", "trainable": true)")})
                          .graph;
  EXPECT_TRUE(graph.layer("functional/dense").frozen);
  EXPECT_FALSE(graph.layer("functional/dense_1").frozen);
}

TEST_F(ModelFile, TheChosenOutputBringsItsLayersAndLoss) {
  const Path path = keras("special_two_heads") / "whole.keras";
  const ImportedModel kind = load_model({.path = path, .output = "kind"});
  EXPECT_THAT(types_in(kind.graph), ElementsAre("dense", "relu", "dense", "softmax"));
  EXPECT_EQ(kind.training.loss.value_or(Loss()).name, "sparse_categorical_crossentropy");
  EXPECT_THAT(kind.notes, ElementsAre());
  EXPECT_THAT(load_model({path}).notes, testing::Contains(HasSubstr("choose with 'output'")));
  EXPECT_EQ(load_model({path}).training.loss.value_or(Loss()).name, "mean_absolute_error");
  EXPECT_THAT(input_error([&] { load_model({.path = path, .output = "kinds"}); }),
              HasSubstr("did you mean 'kind'"));
}

TEST_F(ModelFile, WhatRetrainingCannotRepeatIsSaid) {
  const ImportedModel custom = load_model({keras("special_custom_loss") / "whole.keras"});
  EXPECT_THAT(custom.training.unusable.at("loss"), HasSubstr("'quartic'"));
  EXPECT_EQ(parameters_of(custom.graph)[0].spec.constraint.kind, Constraint::Kind::non_negative);
  for (const char* name : {"convnet_old", "convnet_new"})
    EXPECT_THAT(load_model({onnx(name)}).notes, testing::Contains(HasSubstr("folded"))) << name;
  EXPECT_THAT(load_model({onnx("mlp_old")}).notes, ElementsAre(HasSubstr("no dropout")));
  EXPECT_THAT(load_model({onnx("mlp_training")}).notes, ElementsAre());
  EXPECT_THAT(load_model({onnx("transformer_old")}).notes,
              testing::Contains(HasSubstr("'places'")));
}

TEST_F(ModelFile, OldOptimizersAndInitializersKeepTheirMeanings) {
  const auto load = [&](const std::string& name) {
    return load_model({SavedModels("keras-2.2").unpack(name, folder) / "whole.h5"});
  };
  const Optimizer decaying = load("optimizer_decay").training.optimizer.value_or(Optimizer());
  EXPECT_THAT((std::vector{decaying.learning_rate, decaying.rate_decay,
                           decaying.settings.at("epsilon_in_root")}),
              ElementsAre(0.02, 0.5, 0));
  const ImportedModel clipped = load("optimizer_clipnorm");
  EXPECT_EQ(clipped.training.clipping.kind, "global_clipnorm");
  EXPECT_EQ(clipped.graph.layers[0].fields.at("kernel_initializer"),
            Json({{"name", "glorot_uniform"}}));
}

TEST_F(ModelFile, OnnxNodesBecomeLayersThatOperatorsCanHit) {
  EXPECT_THAT(types_in(load_model({onnx("mlp_training")}).graph),
              ElementsAre("flatten", "dense", "relu", "dropout", "dense", "log_softmax"));
  EXPECT_THAT(types_in(load_model({onnx("channels_last_convnet")}).graph),
              ElementsAre("Transpose", "conv2d", "relu", "MaxPool", "Transpose", "flatten", "dense",
                          "softmax"));
  EXPECT_THAT(types_in(load_model({onnx("convnet_training")}).graph),
              testing::Contains("batch_norm"));
  EXPECT_THAT(types_in(load_model({onnx("lstm_old_fixed")}).graph),
              testing::Contains("lstm").Times(2));
  EXPECT_EQ(parameter_count(load_model({onnx("siamese_old")}).graph), 8U);
}

TEST_F(ModelFile, AGraphThatMixesSamplesPredictsButIsNoSubject) {
  PredictionRequest request;
  request.model.path = onnx("special_mixes_rows");
  const auto arrays = read_arrays(request.model.path.parent_path() / "arrays.npz");
  request.inputs = {arrays.at("x0")};
  EXPECT_LT(error_between(predict_from_file(request).output, arrays.at("y")), 1e-6);
  EXPECT_THAT(refusal(request.model.path), HasSubstr("depends on the rest of the batch"));
}

TEST_F(ModelFile, ExternalWeightsStayInTheModelsFolder) {
  std::string model = content_of(onnx("transformer_new_fixed"));
  // Only large tensors are external, so one is made so: its name, type, location and place.
  const std::string tensor =
      std::string("\x42\x01w\x10\x01\x70\x01\x6A\x13\x0A\x08location\x12\x07../w.db");
  model += ":" + std::string(1, static_cast<char>(tensor.size() + 2)) + "*" +
           std::string(1, static_cast<char>(tensor.size())) + tensor;
  EXPECT_THAT(refusal(folder.write("outside/model.onnx", model)),
              HasSubstr("not in the model's folder"));
}

TEST_F(ModelFile, AnOpenLengthComesFromTheData) {
  PredictionRequest request;
  request.model.path = keras("special_any_length") / "whole.keras";
  EXPECT_THAT(refusal(request.model.path), HasSubstr("has no fixed shape"));
  request.inputs = {Array({1, 2}, std::vector{3, 4})};
  const Array unpadded = predict_from_file(request).output;
  request.inputs = {Array({1, 4}, std::vector{3, 4, 0, 0})};
  EXPECT_LT(error_between(predict_from_file(request).output, unpadded), 1e-6);
  request.inputs = {Array({1, 2}, std::vector{3, 9})};
  EXPECT_THAT(input_error([&] { predict_from_file(request); }),
              HasSubstr("ids 0 to 8, but gets 9"));
}

TEST_F(ModelFile, OurFormatChecksItsVersionAndItsWeights) {
  const Path path = folder / "own.json";
  save_own_format(load_model({keras("penalised") / "whole.keras"}), path);
  std::string weights = content_of(folder / "own.safetensors");
  weights.back() = '\x01';
  folder.write("own.safetensors", weights);
  EXPECT_THAT(refusal(path), HasSubstr("damaged or belongs to another model"));
  EXPECT_EQ(input_error([&] { load_model({path, folder / "own.safetensors"}); }), "no error");
  Json document = read_json(path);
  document["format_version"] = 2;
  EXPECT_THAT(refusal(folder.write("own.json", document.dump())), HasSubstr("upgrade deepassay"));
}

/// These files were written by the first release, and every later one must read them.
TEST_F(ModelFile, FormatVersion1StillOpens) {
  for (const char* name : {"transformer_encoder", "transformer_old"}) {
    PredictionRequest request;
    request.model.path =
        source_folder() / "tests/importers/version_1" / (std::string(name) + ".json");
    const auto arrays = read_arrays(Path(request.model.path).replace_extension(".npz"));
    request.inputs = {arrays.at("x0")};
    EXPECT_LT(error_between(predict_from_file(request).output, arrays.at("y")), 1e-5) << name;
  }
}

}  // namespace
}  // namespace deepassay
