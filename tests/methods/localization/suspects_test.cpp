#include "methods/localization/suspects.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <set>

#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "formats/yaml.hpp"
#include "support/subjects.hpp"

namespace deepassay::localization {
namespace {

using Floats = std::vector<float>;

/// Hidden neuron i passes on column i, which marks class i; neuron 3 is dead.
Weights sound_weights() {
  return {{"hidden/kernel", Array({4, 4}, Floats{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0})},
          {"hidden/bias", Array({4}, Floats{0, 0, 0, 0})},
          {"output/kernel", Array({4, 3}, Floats{1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1})},
          {"output/bias", Array({3}, Floats{0, 0, 0})}};
}

Weights with_biases(const Floats& biases) {
  Weights weights = sound_weights();
  weights["hidden/bias"] = Array({4}, biases);
  return weights;
}

class Localizing : public testing::Test {
 protected:
  Json run(const Weights& weights, const std::string& section, int workers = 1) const {
    const NeuronAnalysis analysis(project.subject, weights,
                                  read_settings(parse_yaml(section, "test"), project.subject, {}),
                                  {}, workers);
    return result_json(localization_result(analysis, find_suspects(analysis)));
  }

  void use_output(const std::string& layer, const char* labels) {
    const Json set{{"path", "test.npz"}, {"y", labels}};
    project = load_blobs(
        folder, {{"model",
                  {{"layers",
                    Json::parse(R"([{"dense": {"name": "hidden", "units": 4, "activation": "relu"}},
                                      {"dense": {"name": "output", )" +
                                layer + "}}]")}}},
                 {"data", {{"train", set}, {"test", set}}}});
  }

  void SetUp() override { use_output(R"("units": 3, "activation": "softmax")", "y"); }

  Scratch folder;
  Project project;
};

Spectrum spectrum_of(std::size_t failing, std::vector<std::uint32_t> cf, std::size_t passing,
                     std::vector<std::uint32_t> cs) {
  return {ActivationCounts{failing, std::move(cf)}, ActivationCounts{passing, std::move(cs)}};
}

NeuronRanking ranked(const Spectrum& spectrum, const char* formula, std::size_t top) {
  return rank_neurons(spectrum, get_named(formulas(), formula, "formula"), 3, top);
}

}  // namespace

TEST(Scores, FollowTheFormulasWithZeroOverZeroAsZero) {
  const Spectrum spectrum = spectrum_of(4, {3, 0, 4, 0}, 10, {5, 0, 0, 7});
  EXPECT_THAT(ranked(spectrum, "tarantula", 4).scores, ElementsAre(0.6, 0, 1, 0));
  EXPECT_THAT(ranked(spectrum, "ochiai", 4).scores, ElementsAre(3 / std::sqrt(32), 0, 1, 0));
  EXPECT_THAT(ranked(spectrum, "dstar", 4).scores, ElementsAre(4.5, 0, HUGE_VAL, 0));
  EXPECT_THAT(ranked(spectrum, "dstar", all_neurons).suspects, ElementsAre(2, 0, 3, 1));
  EXPECT_TRUE(ranked(spectrum, "dstar", 3).tie_at_cut);
  EXPECT_FALSE(ranked(spectrum, "dstar", 2).tie_at_cut);
}

RC_GTEST_PROP(Scores, RandomSuspectsAreDistinctAndReachEveryNeuron, (std::uint64_t seed)) {
  const std::vector<engine::ProbedLayer> layers{{"a", {}, 0, 2}, {"b", {}, 2, 30}};
  const auto top = *rc::gen::inRange<std::size_t>(1, 40);
  const std::vector<std::size_t> drawn = draw_neurons(layers, top, Stream(seed)).suspects;
  RC_ASSERT(std::set(drawn.begin(), drawn.end()).size() == std::min<std::size_t>(top, 32));
  RC_ASSERT(std::ranges::max(drawn) < 32U);
}

TEST_F(Localizing, CountsWhatTheInputsThemselvesShow) {
  const Json result = run(sound_weights(), "{class: 0, formula: ochiai, top: all}");
  const Floats x = project.subject.test()->inputs()[0].values.to_floats();
  std::map<std::pair<std::size_t, std::string>, int> counts;
  for (std::size_t row = 0; row < 100; ++row) {
    if (project.subject.test()->targets()[row] != 0) continue;
    const bool fails = std::max(x[(4 * row) + 1], x[(4 * row) + 2]) > std::max(0.0F, x[4 * row]);
    for (std::size_t i = 0; i < 4; ++i)
      ++counts[{i, std::string(i < 3 && x[(4 * row) + i] > 0 ? "c" : "u") + (fails ? "f" : "s")}];
  }
  ASSERT_EQ(result["suspects"].size(), 4U);
  ASSERT_GT(result["failing"], 0);
  for (const Json& suspect : result["suspects"]) {
    for (const char* count : {"cf", "uf", "cs", "us"})
      EXPECT_EQ(suspect[count], (counts[{suspect["index"], count}])) << suspect;
  }
  EXPECT_EQ(result["model"]["layers"],
            Json::parse(R"([{"name":"hidden","neurons":4,"dead":[3]}])"));
}

TEST_F(Localizing, APlantedBiasIsFoundStablyAndSilencingItHelps) {
  const Json result = run(with_biases({0, 0, 3, 0}), "{top: 1}");
  EXPECT_EQ(result["suspects"][0]["index"], 2);
  EXPECT_GT(result["stability"], 0.95);
  EXPECT_GT(result["silencing"]["fixed"], 0.8 * result["failing"].get<double>());
  EXPECT_LT(result["silencing"]["random_fixed"], result["silencing"]["fixed"]);
  EXPECT_GT(result["silencing"]["broken"], 10) << "class 2 needs that neuron";
  EXPECT_EQ(result["findings"][0]["class"], 1);
  EXPECT_EQ(result["findings"][0]["misclassified_as"], 2);
  EXPECT_EQ(result["findings"][0]["overlap_with_class"], 1);
  EXPECT_EQ(result, run(with_biases({0, 0, 3, 0}), "{top: 1}", 3));
}

TEST_F(Localizing, OnlyTheDefaultScoreFindsANeuronThatIsWronglySilent) {
  const Weights silent = with_biases({0, 0, -100, 0});
  EXPECT_EQ(run(silent, "{top: 1, class: 2}")["suspects"][0]["index"], 2);
  EXPECT_NE(run(silent, "{top: 1, class: 2, formula: gradient}")["suspects"][0]["index"], 2);
}

TEST_F(Localizing, SynthesisMovesOnlyWhatFeedsTheSuspectAndKeepsItsDistance) {
  const NeuronAnalysis analysis(project.subject, sound_weights(), {.distance = 0.25}, {}, 1);
  const std::vector<std::size_t> seeds = analysis.seeds({0, 1});
  ASSERT_EQ(seeds.size(), 10U);
  const SampleSpace& space = analysis.spaces[0];
  for (const NewInput& made : synthesize(analysis, seeds, std::vector<std::size_t>{1}).inputs) {
    Floats expected = stored_samples(analysis.evaluator.data().inputs()[0], {&made.seed, 1});
    expected[1] = std::min(space.high[1], expected[1] + ((space.high[1] - space.low[1]) / 4));
    EXPECT_EQ(made.samples[0], expected);
  }
}

TEST_F(Localizing, NoFailingAndNoPassingInputsAreNamed) {
  const Weights always_two = with_biases({0, 0, 50, 0});
  const Json faultless = run(always_two, "{class: 2}");
  EXPECT_EQ(faultless["status"], "no_failing_inputs");
  EXPECT_EQ(faultless["suspects"], Json::array());
  EXPECT_EQ(run(always_two, "{class: 0, formula: tarantula}")["status"], "no_passing_inputs");
  const Json hopeless = run(always_two, "{class: 0}");
  EXPECT_EQ(hopeless["suspects"][0]["index"], 2);
  EXPECT_TRUE(hopeless["synthesis"].is_null());
}

TEST_F(Localizing, ASingleSigmoidHasTwoClasses) {
  use_output(R"("units": 1, "activation": "sigmoid")", "flag");
  Weights weights = with_biases({0, 2, 0, 0});
  weights["output/kernel"] = Array({4, 1}, Floats{-1, 1, -1, 0});
  weights["output/bias"] = Array({1}, Floats{0});
  const Json result = run(weights, "{class: 0, as: 1}");
  const Outcomes outcomes = engine::evaluate(
      {project.subject.graph, weights, project.subject.task, project.subject.recipe.loss},
      DataView::of(project.subject.test()), {});
  EXPECT_NEAR(result["model"]["loss"],
              Metric{"loss"}.of(project.subject.task, project.subject.test()->targets(), outcomes),
              1e-6);
  EXPECT_EQ(result["suspects"][0]["index"], 1);
  EXPECT_EQ(result["failing"], result["model"]["confusion"][0][1]);
}

TEST_F(Localizing, ARegressionFailsAboveItsThreshold) {
  use_output(R"("units": 1)", "t");
  Weights weights = with_biases({10, 10, 0, 0});
  weights["output/kernel"] = Array({4, 1}, Floats{1, -1, 0.5, 0});
  weights["output/bias"] = Array({1}, Floats{5});
  EXPECT_EQ(run(weights, "{}")["failing"], 10);
  const Json result = run(weights, "{threshold: 0.6, formula: ochiai}");
  EXPECT_EQ(result["suspects"][0]["index"], 2);
  EXPECT_EQ(result["suspects"][0]["uf"], 0);
  EXPECT_EQ(result["findings"], Json::array());
  EXPECT_EQ(run(weights, "{threshold: 100}")["status"], "no_failing_inputs");
  EXPECT_THAT(input_error([&] { run(weights, "{class: 0}"); }), HasSubstr("has no classes"));
}

TEST_F(Localizing, BadSettingsNameTheirCause) {
  for (const auto& [section, cause] :
       std::map<std::string, std::string>{{"{class: 3}", "classes are 0 to 2"},
                                          {"{class: 0.5}", "out of range"},
                                          {"{class: 1, as: 1}", "it is the true class"},
                                          {"{class: -1, as: 1}", "needs its true class"},
                                          {"{top: 0}", "at least 1"},
                                          {"{top: [1, 2]}", "only --experiment"},
                                          {"{distance: -0.1}", "0 or more"},
                                          {"{distance: 25}", "fraction of the data's range"},
                                          {"{formula: ochai}", "ochiai"},
                                          {"{threshold: 1}", "for regression"},
                                          {"{set: tests}", "unknown set"}}) {
    const std::string& text = section;
    EXPECT_THAT(input_error([&] { run(sound_weights(), text); }), HasSubstr(cause));
  }
  EXPECT_THROW(run(with_biases({0, NAN, 0, 0}), "{}"), RunError);
}

}  // namespace deepassay::localization
