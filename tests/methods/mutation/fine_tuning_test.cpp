// Subjects whose model is a file.
#include "formats/npz.hpp"
#include "formats/yaml.hpp"
#include "methods/mutation/plan.hpp"
#include "support/models.hpp"
#include "support/subjects.hpp"

namespace deepassay::mutation {
namespace {

class FineTuning : public testing::Test {
 protected:
  /// The case's inputs are the data, with targets of the model's width.
  Subject load(const std::string& name, const std::string& keys = "",
               const char* archive = "keras-3.15") const {
    const Path path = SavedModels(archive).unpack(name, folder);
    const std::string x = read_arrays(path / "arrays.npz").contains("x1") ? "[x0, x1]" : "x0";
    const std::string set = "{path: arrays.npz, x: " + x + ", y: y}";
    return make_project(
               parse_yaml(
                   fmt::format(
                       "{{model: {}, data: {{train: {}, test: {}}}, task: regression, "
                       "preprocess_targets: [{{multiply: 2}}], training: {{epochs: 2, {}}}}}",
                       exists(path / "whole.onnx") ? "whole.onnx" : "whole.keras", set, set, keys),
                   "project"),
               path)
        .subject;
  }

  Scratch folder;
  const Names base{"functional/dense", "functional/dense_1"};
  const Names whole{"dense_2", "functional/dense", "functional/dense_1"};
};

Weights trained(const Subject& subject, const Variant& variant) {
  return engine::train(variant.training(subject, Stream(0)), {}).weights;
}

/// The layers whose kernel is the file's, before and after training.
std::pair<Names, Names> kept_kernels(const Subject& subject, const Variant& variant) {
  const Weights after = trained(subject, variant);
  std::pair<Names, Names> kept;
  for (const auto& [name, values] : subject.file_weights) {
    if (!name.ends_with("/kernel")) continue;
    const std::string layer = name.substr(0, name.rfind('/'));
    if (variant.start.contains(name)) kept.first.push_back(layer);
    if (after.at(name).bytes() == values.bytes()) kept.second.push_back(layer);
  }
  return kept;
}

std::vector<Mutant> mutants_of(const Subject& subject, const std::string& operators) {
  return Plan(subject,
              read_settings(parse_yaml("operators: " + operators, "mutation"), subject, {}))
      .mutants();
}

}  // namespace

TEST_F(FineTuning, KeysSayWhatStartsFromTheFileAndWhatTrains) {
  const auto kept = [&](const std::string& keys) {
    const Subject subject = load("transfer", keys);
    return kept_kernels(subject, Variant::of(subject, {}));
  };
  EXPECT_EQ(kept(""), std::pair(base, base));
  EXPECT_EQ(kept("start: file"), std::pair(whole, base));
  EXPECT_EQ(kept("freeze: none"), std::pair(Names(), Names()));
  EXPECT_EQ(kept("start: file, freeze: {up_to: functional/dense}, reinitialize: 'dense_?'"),
            std::pair(base, Names{base[0]}));
  EXPECT_THAT(input_error([&] { kept("freeze: [functional, dense_2]"); }),
              HasSubstr("no layer of the model is left to train"));
  EXPECT_THAT(input_error([&] { kept("freeze: dense_3"); }), HasSubstr("did you mean 'dense_2'"));
}

TEST_F(FineTuning, TheFilesWeightsAreInTheKeyOnlyIfTheyAreUsed) {
  for (const bool used : {false, true}) {
    Subject subject = load("penalised", used ? "start: file" : "");
    const std::string before = Variant::of(subject, {}).digest;
    subject.start_digest += "other";
    EXPECT_EQ(Variant::of(subject, {}).digest != before, used);
  }
}

TEST_F(FineTuning, OperatorsLoseThePretrainingOrFreezeOtherLayers) {
  const Subject subject = load("transfer", "start: file");
  const std::vector<Mutant> mutants = mutants_of(subject, "{FRP: all, FFL: [0, 100], WCI: all}");
  ASSERT_EQ(mutants.size(), 3U);
  EXPECT_EQ(kept_kernels(subject, *mutants[0].variant), std::pair(Names(), Names()));
  EXPECT_TRUE(mutants[0].variant->graph.layer(base[0]).frozen);
  EXPECT_EQ(kept_kernels(subject, *mutants[1].variant), std::pair(whole, Names()));
  EXPECT_TRUE(mutants[2].no_op);
  EXPECT_THAT(mutants_of(load("penalised"), "[FRP, FFL, FIN]"), ElementsAre());
}

TEST_F(FineTuning, WrongNormalisationHitsTrainingAndEvaluation) {
  const Subject subject = load("transfer");
  const Mutant mutant = mutants_of(subject, "{FIN: [0_to_255]}").at(0);
  Graph scaling = mutant.variant->graph;
  scaling.outputs = {scaling.layers[0].name};
  const std::vector<float> seen =
      engine::predict(scaling, {}, std::vector{subject.train()->inputs()[0].values}, {})
          .to_floats();
  EXPECT_NEAR(std::ranges::min(seen), 0, 1e-3);
  EXPECT_NEAR(std::ranges::max(seen), 255, 1e-3);
  EXPECT_EQ(scaling.layers[1].inputs, scaling.outputs);
}

TEST_F(FineTuning, AnEditReachesEveryUseOfASharedLayer) {
  const Subject subject = load("siamese");
  const std::vector<Mutant> mutants = mutants_of(subject, "[ARM]");
  ASSERT_EQ(mutants.size(), 1U);
  for (const Layer& layer : mutants[0].variant->graph.layers)
    EXPECT_NE(layer.fields.value("function", ""), "tanh");
}

TEST_F(FineTuning, EveryDefaultMutantOfAnImportedModelTrains) {
  for (const Subject& subject :
       {load("transformer_encoder"), load("masked_stack_concat", "start: file"),
        load("nested_twice"), load("transformer_new_fixed", "", "onnx"),
        load("decoder_old", "", "onnx")}) {
    const Weights first =
        engine::initial_weights(subject.graph, Stream(0), Variant::of(subject, {}).start);
    const Weights original = trained(subject, Variant::of(subject, {}));
    EXPECT_EQ(original.size(), first.size());
    const std::vector<Mutant> mutants = mutants_of(subject, "all");
    EXPECT_GT(mutants.size(), 25U);
    for (const Mutant& mutant : mutants)
      EXPECT_NO_THROW(trained(subject, *mutant.variant)) << mutant.id;
  }
}

TEST(Ordinal, DataOperatorsTreatLevelsAsClasses) {
  const Scratch folder;
  Json changes = regression_changes();
  changes.merge_patch({{"task", "ordinal"},
                       {"preprocess_targets", {{{"divide", 4}}}},
                       {"data", {{"train", {{"y", "y"}}}, {"test", {{"y", "y"}}}}}});
  const Subject subject = load_blobs(folder, changes).subject;
  const std::vector<float> targets =
      mutants_of(subject, "{TCL: [50]}").at(0).variant->training(subject, Stream(0)).data.targets;
  EXPECT_EQ(std::ranges::count(targets, 0.25F), 50);
  EXPECT_EQ(std::ranges::count(targets, 0.0F) + std::ranges::count(targets, 0.5F), 150);
}

}  // namespace deepassay::mutation
