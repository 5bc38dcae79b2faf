// Against tests/oracles/keras_cases.json.
#include <cmath>
#include <set>

#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "formats/npz.hpp"
#include "formats/yaml.hpp"
#include "stats/describe.hpp"
#include "support/gpu.hpp"
#include "support/subjects.hpp"

namespace deepassay::engine {
namespace {

constexpr double tolerance = 1e-4;

const Json& oracle() {
  static const Json document = read_json(source_folder() / "tests/oracles/keras_cases.json");
  return document;
}

Weights arrays_from(const Json& listed) {
  Weights arrays;
  for (const auto& [name, array] : listed.items()) {
    arrays[name] = Array(array.at("shape"), array.at("values").get<std::vector<float>>());
  }
  return arrays;
}

double largest_difference(const Weights& left, const Weights& right) {
  double largest = 0;
  for (const auto& [name, array] : left) {
    for (std::size_t i = 0; i < array.size(); ++i) {
      largest = std::max<double>(
          largest, std::abs(array.values<float>()[i] - right.at(name).values<float>()[i]));
    }
  }
  return largest;
}

template <class T>
void expect_close(const std::vector<T>& ours, const Json& expected) {
  ASSERT_EQ(ours.size(), expected.size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    EXPECT_NEAR(ours[i], expected[i].get<double>(),
                tolerance * std::max(0.1, std::abs(expected[i].get<double>())));
  }
}

/// The error is measured against how far training moved the weights, which is stricter than
/// against their size.
double check_case(const Json& example, const Scratch& folder, const Device& device) {
  SCOPED_TRACE(example.at("name").get<std::string>());
  const Subject subject =
      make_project(parse_yaml(example.at("project").dump(), "case"), folder.path()).subject;
  const std::size_t rows = subject.train()->rows();
  const std::size_t kept = subject.recipe.trained_rows(rows);
  Training training{subject.graph, subject.recipe, subject.task,
                    DataView::of(subject.train(), 0, kept)};
  if (kept < rows) training.validation = DataView::of(subject.train(), kept, rows);
  training.start = arrays_from(example.at("start"));
  const Weights expected = arrays_from(example.at("end"));

  const Trained trained = train(training, device);
  EXPECT_EQ(trained.weights.size(), expected.size());
  const double error =
      largest_difference(expected, trained.weights) / largest_difference(expected, training.start);
  EXPECT_LT(error, tolerance);
  expect_close(trained.curve.loss, example.at("loss"));
  expect_close(trained.curve.validation_loss, example.at("validation_loss"));
  expect_close(evaluate({subject.graph, trained.weights, subject.task, subject.recipe.loss},
                        DataView::of(subject.test(), 0, 4), device)
                   .outputs,
               example.at("outputs").at("values"));
  return error;
}

void check_all_cases(const Device& device) {
  const Scratch folder;
  folder.write("data.npz", to_npz(arrays_from(oracle().at("data"))));
  double worst = 0;
  for (const Json& example : oracle().at("cases"))
    worst = std::max(worst, check_case(example, folder, device));
  std::cout << oracle().at("cases").size() << " cases, largest relative error " << worst << '\n';
}

}  // namespace

TEST(Keras, TrainingFollowsIt) { check_all_cases({}); }

TEST(Keras, TrainingFollowsItOnTheGeneralPath) { check_all_cases({.general_path = true}); }

TEST(Keras, TrainingFollowsItOnCuda) {
  if (!has_gpu) GTEST_SKIP() << "no CUDA device";
  check_all_cases({.cuda = true});
}

TEST(Keras, CasesCoverEveryLossAndOptimizer) {
  const std::string text = oracle().at("cases").dump();
  // Further layers and activations are covered by the saved models of tests/importers.
  Names names = names_of(loss_terms());
  // Keras lacks these.
  for (const char* name : {"gaze_angle", "negative_log_likelihood"}) std::erase(names, name);
  for (const Names& more : {names_of(std::span(activation_terms()).first(deepcrime_activations)),
                            names_of(regularizer_terms())})
    names.insert(names.end(), more.begin(), more.end());
  for (const std::string& name : names)
    EXPECT_NE(text.find('"' + name + '"'), std::string::npos) << name;
  for (const Optimizer& preset : optimizer_presets()) {
    EXPECT_NE(text.find("optimizer_" + preset.name + "_"), std::string::npos) << preset.name;
  }
}

TEST(Keras, OptimizerDefaultsAreItsOwn) {
  for (const Optimizer& preset : optimizer_presets()) {
    const Json& config = oracle().at("defaults").at(preset.name);
    EXPECT_DOUBLE_EQ(preset.learning_rate, config.at("learning_rate").get<double>());
    for (const auto& [name, value] : preset.settings) {
      if (Optimizer::is_switch(name)) continue;
      EXPECT_DOUBLE_EQ(value, config.at(name == "schedule_decay" ? "decay" : name).get<double>())
          << name;
    }
  }
}

TEST(Keras, InitializersDrawFromItsDistributions) {
  ASSERT_EQ(oracle().at("initializers").size(), deepcrime_initializers);
  for (const Json& expected : oracle().at("initializers")) {
    Layer layer{"c", "conv2d", {"x"}};
    for (const Field& field : layer_type("conv2d").fields)
      layer.fields[std::string(field.name)] = field.fallback;
    layer.fields.update({{"filters", 150},
                         {"kernel_size", {3, 3}},
                         {"kernel_initializer", {{"name", expected.at("name")}}}});
    const Array kernel =
        initial_weights({{{"x", {3, 3, 40}}}, {layer}, {"c"}}, Stream(1)).at("c/kernel");
    ASSERT_EQ(kernel.shape(), expected.at("shape").get<Shape>());
    const std::vector<double> values(kernel.values<float>().begin(), kernel.values<float>().end());
    const auto deviation = expected.at("deviation").get<double>();
    SCOPED_TRACE(expected.at("name").get<std::string>());
    EXPECT_NEAR(stats::mean(values), expected.at("mean").get<double>(), 0.02 * deviation);
    EXPECT_NEAR(stats::population_deviation(values), deviation, 0.015 * deviation);
    EXPECT_NEAR(stats::quantile(values, 0.99), expected.at("q99").get<double>(), 0.07 * deviation);
  }
}

}  // namespace deepassay::engine
