// init, check, predict and convert, on model files.
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {

TEST(Import, InitCheckAndMutateAKerasModelWithTwoOutputs) {
  const Scratch folder;
  write_blobs(folder);
  SavedModels("keras-3.15").unpack("special_two_heads", folder);
  succeed(folder, {"init", "special_two_heads/whole.h5", "--model-output", "kind", "--train",
                   "train.npz", "--test", "test.npz"});
  const Json check = succeed(folder, {"check"});
  EXPECT_EQ(
      check["model"]["layers"][0],
      Json::parse(
          R"({"name": "hidden", "type": "dense", "activation": "relu", "shape": [8], "parameters": 40,
                            "shares": null, "frozen": false, "pretrained": false})"));
  EXPECT_EQ(check["sets"]["train"]["class_counts"], Json({60, 100, 40}));
  EXPECT_EQ(check["sets"]["test"]["overlap"]["rows"], 0);
  EXPECT_EQ(check["subject"]["training"]["learning_rate"], 0.05);
  const Json campaign = succeed(folder, {"mutate", "--operator", "TCL", "--instances", "5"});
  EXPECT_EQ(campaign["mutants"].back()["sets"]["test"]["killed"], true);
}

TEST(Import, ASavedInstanceScoresAsItDidAndInitFindsItsScaling) {
  const Scratch folder;
  load_blobs(folder);
  auto arrays = read_arrays(folder / "train.npz");
  std::vector<float> values = arrays.at("x").to_floats();
  for (float& value : values) value = (value * 30) + 500;
  arrays["x"] = Array(arrays.at("x").shape(), values);
  folder.write("shifted.npz", to_npz(arrays));
  folder.write("deepassay.yaml",
               blob_project({{"data", {{"train", "shifted.npz"}, {"test", "shifted.npz"}}},
                             {"preprocess", {"standardize"}}})
                   .dump());
  const Json trained = succeed(folder, {"train", "--save", "own.json", "--keep-weights", "none"});
  succeed(folder, {"init", "own.json", "--train", "shifted.npz", "--test", "shifted.npz", "--force",
                   "--fine-tune"});
  const Json test = succeed(folder, {"check"})["sets"]["test"];
  EXPECT_EQ(test["model_file"]["metric"], trained["instances"][0]["metric"]);
  EXPECT_EQ(test["overlap"]["rows"], 200);
  EXPECT_EQ(test["overlap"]["with_another_label"], 0);
  EXPECT_EQ(run_program(folder, {"train", "--save", "own.json"}).status, 2);
}

TEST(Import, FrozenWeightsAreNotStoredYetANewSetNeedsNoTraining) {
  const Scratch folder;
  SavedModels("keras-3.15").unpack("transfer", folder);
  const std::string project =
      "model: transfer/whole.keras\ntask: regression\ndata:\n"
      "  train: &all {path: transfer/arrays.npz, x: x0, y: target}\n  test: {split: 0.5}\n";
  folder.write("deepassay.yaml", project);
  succeed(folder, {"train"});
  folder.write("deepassay.yaml", project + "  all: *all\n");
  const Json reused = succeed(folder, {"train"});
  EXPECT_EQ(reused["instances_trained"], 0);
  EXPECT_EQ(reused["instances"], succeed(folder, {"train", "--store", "other"})["instances"]);
}

TEST(Import, PredictWritesOutputsAndGradientsAlsoAfterConvert) {
  const Scratch folder;
  const auto arrays =
      read_arrays(SavedModels("onnx").unpack("convnet_new_fixed", folder) / "arrays.npz");
  folder.write("x.npy", to_npy(arrays.at("x0")));
  succeed(folder, {"convert", "convnet_new_fixed/whole.onnx", "--output", "own.json"});
  for (const char* model : {"convnet_new_fixed/whole.onnx", "own.json"}) {
    succeed(folder, {"predict", model, "--input", "x.npy", "--output", "y.npy"});
    EXPECT_LT(error_between(parse_npy(content_of(folder / "y.npy")), arrays.at("y")), 1e-5);
  }
  std::vector<float> combined(arrays.at("x0").size());
  const std::vector<float> direction = arrays.at("direction").to_floats();
  for (std::size_t output = 0; output < 3; ++output) {
    succeed(folder, {"predict", "own.json", "--input", "x.npy", "--output", "y.npy", "--gradient",
                     "g.npy", "--gradient-of", std::to_string(output)});
    const std::vector<float> gradient = parse_npy(content_of(folder / "g.npy")).to_floats();
    for (std::size_t i = 0; i < gradient.size(); ++i)
      combined[i] += gradient[i] * direction[(i / 84 * 3) + output];
  }
  EXPECT_LT(error_between(Array(arrays.at("x0").shape(), combined), arrays.at("g0")), 1e-5);
  EXPECT_THAT(
      run_program(folder, {"predict", "own.json", "--input", "x.npy", "--output", "x.npy"}).err,
      HasSubstr("would be lost"));
  EXPECT_THAT(
      run_program(folder, {"predict", "own.json", "--input", "y.npy", "--output", "z.npy"}).err,
      HasSubstr("samples of [2, 7, 6]"));
}

}  // namespace deepassay
