// Against DeepFaultGr's own models and stored runs.
#include "core/registry.hpp"
#include "formats/yaml.hpp"
#include "methods/localization/deepfault_tool.hpp"
#include "methods/localization/suspects.hpp"
#include "reference/shared.hpp"
#include "stats/describe.hpp"

namespace deepassay::localization {
namespace {

using Floats = std::vector<float>;

class DeepFault : public Shared {
 protected:
  static Json models() {
    return read_json(shared("reference/localization/expected.json")).at("models");
  }

  static Subject subject_of(const std::string& name) {
    const std::string project =
        fmt::format("{{model: {}, data: {{test: mnist}}, preprocess: [{{divide: 255}}]}}",
                    yaml_string(shared("reference/localization/" + name + ".json")));
    return make_project(parse_yaml(project, name), shared("data"), Purpose::evaluation).subject;
  }

  static NeuronAnalysis analysis_of(const Subject& subject) {
    const LocalizationSettings settings{
        .comparison = true, .conventions = get_named(published_conventions(), "deepfault", "")};
    return {subject, subject.file_weights, experiment_settings(settings, subject), {}, 2};
  }
};

void expect_suspects(const NeuronAnalysis& analysis, const Spectrum& spectrum,
                     const NeuronRanking& ranking, const Json& expected) {
  EXPECT_EQ(ranking.tie_at_cut, expected["tie_at_cut"]);
  for (std::size_t i = 0; i < 10; ++i) {
    const std::size_t neuron = ranking.suspects.at(i);
    const engine::ProbedLayer& layer = analysis.layer_of(neuron);
    const NeuronCounts counts = NeuronCounts::of(spectrum, neuron);
    Json row = expected["top"][i];
    const double score = number_from(row[2]);
    EXPECT_TRUE(ranking.scores[neuron] == score ||
                std::abs(ranking.scores[neuron] - score) <= 1e-8 * score);
    row.erase(2);
    EXPECT_EQ(row, (Json{(2 * (&layer - analysis.layers().data())) + 1, neuron - layer.first_neuron,
                         counts.cf, counts.uf, counts.cs, counts.us}));
  }
}

void expect_synthesis(const Synthesis& synthesis, const Json& expected) {
  Json predictions = Json::array();
  for (const Judgement& judgement : synthesis.judgements)
    predictions.push_back(judgement.predicted);
  EXPECT_EQ(predictions, expected["predictions"]);
  EXPECT_NEAR(score_of(synthesis.judgements).loss, expected["loss"], 1e-3);
  EXPECT_NEAR(score_of(synthesis.judgements).accuracy, expected["accuracy"], 1e-6);
  EXPECT_NEAR(synthesis.mean_l1, expected["mean_l1"], 1e-3);
}

/// Spec 8's bounds on what the tie rule moves, which it gives to two digits.
void expect_means(const Json& ours, const Json& theirs) {
  EXPECT_NEAR(ours["overlap"]["mean"], theirs["overlap"], 0.505);
  for (const auto& [granularity, prefix] : {std::pair{"classes", "class"}, {"pairs", "pair"}}) {
    EXPECT_NEAR(ours[granularity]["loss"], theirs[fmt::format("{}_loss", prefix)], 0.925);
    EXPECT_NEAR(ours[granularity]["accuracy"], theirs[fmt::format("{}_accuracy", prefix)], 0.065);
    EXPECT_NEAR(stats::mean(ours[granularity]["kinds"].get<std::vector<double>>()),
                stats::mean(theirs[fmt::format("{}_types", prefix)].get<std::vector<double>>()), 1);
  }
}

}  // namespace

TEST_F(DeepFault, EveryCaseIsMatched) {
  std::size_t cases = 0;
  const Json all = models();
  for (const auto& [name, model] : all.items()) {
    const Subject subject = subject_of(name);
    const NeuronAnalysis analysis = analysis_of(subject);
    EXPECT_EQ(write_json(analysis.model_summary().confusion), model["confusion"]);
    EXPECT_EQ(analysis.evaluator.model().neuron_count(), model["neurons"]);
    EXPECT_NEAR(score_of(analysis.spectra, {}).loss, model["loss"], 1e-5);
    const Floats logits = analysis.evaluator.model().answer(analysis.evaluator.batch({{0}})).logits;
    EXPECT_THAT(logits, testing::Pointwise(testing::FloatNear(1e-3F),
                                           model["first_test_image_logits"].get<Floats>()));
    for (const Json& expected : model["cases"]) {
      const Json& other = expected["misclassified_as"];
      const Focus focus = focus_of(expected["class"], other == -1 ? expected["class"] : other);
      SCOPED_TRACE(fmt::format("{} {} {}", name, expected["class"].dump(), other.dump()));
      const Spectrum spectrum = analysis.spectra.spectrum(focus);
      EXPECT_EQ(spectrum.passing.inputs, expected["passing"]);
      EXPECT_EQ(spectrum.failing.inputs, expected["failing"]);
      EXPECT_EQ(Json(analysis.seeds(focus)), expected["seed_inputs"]);
      for (const auto& [formula, values] : expected["formulas"].items()) {
        const NeuronRanking ranking =
            analysis.rank(focus, spectrum, get_named(formulas(), formula, ""), 10);
        expect_suspects(analysis, spectrum, ranking, values);
        expect_synthesis(synthesize(analysis, analysis.seeds(focus), ranking.suspects),
                         values["synthesis"]);
        ++cases;
      }
    }
  }
  EXPECT_EQ(cases, 36U);
}

TEST_F(DeepFault, TheGridAgreesWithTheStoredRuns) {
  std::vector<NetworkSummary> networks;
  const Json all = models();
  for (const auto& [name, model] : all.items()) {
    const Subject subject = subject_of(name);
    const NeuronAnalysis analysis = analysis_of(subject);
    const std::vector<RunSeries> series = run_experiment(analysis);
    EXPECT_EQ(std::ranges::count(runs_csv(name, analysis, series), '\n'), 2400);
    networks.push_back(summarize_network(name, analysis, series));
    for (std::size_t i = 0; i < 18; ++i) {  // The random runs cannot be repeated.
      const Json ours = write_json(networks.back().series[i]);
      const Json& theirs = model["upstream_grid"][i];
      SCOPED_TRACE(name + theirs.dump());
      ASSERT_EQ((Json{ours["formula"], ours["top"]}), (Json{theirs["formula"], theirs["k"]}));
      expect_means(ours, theirs);
      const Json random = write_json(networks.back().series[18 + (i % 6)]);
      EXPECT_LT(ours["pairs"]["accuracy"], random["pairs"]["accuracy"]);
    }
  }
  for (const ErrorKindsTest& test : compare_kinds_of_error(networks)) {
    if (test.ranking.formula == "random") continue;
    EXPECT_FALSE(test.significant && test.effect_size > 0) << write_json(test);
  }
}

}  // namespace deepassay::localization
