#include <rapidcheck.h>

#include <functional>

#include "methods/mutation/planned.hpp"
#include "methods/mutation/summary.hpp"
#include "methods/mutation/weak_set.hpp"
#include "training/runners/local_runner.hpp"

namespace deepassay::mutation {
namespace {

/// Gives each instance the accuracy that a test asks for, give or take a few inputs.
class ScriptedRunner final : public Runner {
 public:
  /// NaN diverges, and a negative accuracy crashes.
  using Script = std::function<double(const Recipe&, std::size_t set)>;

  explicit ScriptedRunner(Script script) : script_(std::move(script)) {}

  void run(const Subject& subject, std::span<const Job> jobs, const std::string& /*stage*/,
           const InstanceConsumer& consume) override {
    for (std::size_t index = 0; index < jobs.size(); ++index)
      consume(index, make(subject, jobs[index]));
    counts_.trained += jobs.size();
  }
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      std::vector<Instance> instances;
      for (const Job& job : groups[index]) instances.push_back(make(subject, job));
      consume(index, instances);
    }
  }
  Estimate estimate(const Subject& /*subject*/, std::span<const Job> /*jobs*/) override {
    return {};
  }
  RunCounts counts() const override { return counts_; }

 private:
  Instance make(const Subject& subject, const Job& job) const {
    Instance instance;
    for (const NamedSet& set : subject.sets) {
      const double accuracy = script_(job.variant->recipe, instance.outcomes.size());
      if (!(accuracy >= 0))
        return {accuracy < 0 ? Instance::Status::crashed : Instance::Status::diverged, "scripted"};
      const std::size_t rows = set.data->rows();
      const auto right =
          static_cast<std::size_t>(accuracy * static_cast<double>(rows)) + (job.replicate % 3);
      std::vector<float> outputs(3 * rows);
      for (std::size_t row = 0; row < rows; ++row) {
        outputs[(3 * row) +
                ((static_cast<std::size_t>(set.data->targets()[row]) + (row < right ? 0 : 1)) %
                 3)] = 1;
      }
      instance.outcomes.push_back(Outcomes::of(subject.task, outputs, std::vector<float>(rows)));
    }
    return instance;
  }

  Script script_;
  RunCounts counts_;
};

Json run_scripted(const std::string& section, const ScriptedRunner::Script& script,
                  std::string_view compat = "") {
  Planned planned(section, {{"training", {{"epochs", 12}}}}, compat);
  ScriptedRunner runner(script);
  return result_json(campaign_result(planned.plan, run_campaign(planned.plan, runner)));
}

Json column(const Json& list, const std::string& pointer) {
  Json values = Json::array();
  for (const Json& entry : list) values.push_back(entry.at(Json::json_pointer(pointer)));
  return values;
}

}  // namespace

TEST(Campaign, EachOutcomeEntersTheScoreAsDefined) {
  const auto script = [](const Recipe& recipe, std::size_t /*set*/) {
    return std::map<std::int64_t, double>{{1, 0.6},  {2, NAN}, {3, -1},
                                          {4, 0.95}, {5, 0.8}, {12, 0.8}}
        .at(recipe.epochs);
  };
  const std::string section = "operators: {change_epochs: [1, 2, 3, 4, 5, 12]}";
  const Json result = run_scripted(section, script);
  EXPECT_EQ(column(result["mutants"], "/status").dump(),
            R"(["judged","diverged","crashed","judged","judged","no_op"])");
  EXPECT_EQ(column(result["mutants"], "/sets/test/killed").dump(),
            "[true,true,null,false,false,null]");
  EXPECT_EQ(result["mutants"][3]["sets"]["test"]["better"], true);
  EXPECT_EQ(result["sets"]["test"]["k_score"], 0.5);
  EXPECT_EQ(result["control"]["sets"]["test"]["killed"], false);
  EXPECT_EQ(run_scripted(section, script, "dissertation")["sets"]["test"]["k_score"], 0.6);
}

TEST(Campaign, BinarySearchFindsEachSetsBoundaryAndScoresNoProbe) {
  const Json result =
      run_scripted("{search: binary, weak_set: none, operators: [HNE]}",
                   [](const Recipe& recipe, std::size_t set) {
                     return recipe.epochs <= (set == Subject::train_index ? 10 : 4) ? 0.6 : 0.8;
                   });
  const Json& sets = result["operators"][0]["sets"];
  EXPECT_EQ(sets["train"]["boundary"], 10);
  EXPECT_EQ(sets["test"]["boundary"], 4);
  EXPECT_DOUBLE_EQ(sets["test"]["deepcrime_score"].get<double>(), 1.0 / 3);
  EXPECT_EQ(sets["test"]["monotone"], true);
  EXPECT_EQ(column(result["mutants"], "/value").dump(), "[11,10,9,6,5,4,1]");
  EXPECT_TRUE(result["sets"]["test"]["k_score"].is_null());
}

TEST(Campaign, AMutantThatBreaksWhatAnotherDoesAndMoreIsRedundant) {
  const Json result =
      run_scripted("operators: {HNE: [1, 2, 3, 4]}", [](const Recipe& recipe, std::size_t) {
        return std::map<std::int64_t, double>{{1, 0}, {2, 0.7}, {3, 0.7}, {4, 0.95}, {12, 0.95}}.at(
            recipe.epochs);
      });
  EXPECT_EQ(column(result["mutants"], "/redundant_to").dump(),
            R"(["change_epochs:2",null,null,null])");
  EXPECT_EQ(column(result["mutants"], "/triviality").dump(), "[0.95,0.25,0.25,0.0]");
  EXPECT_EQ(result["redundancy"]["trivial"], 1);
  EXPECT_EQ(result["sets"]["test"]["d_score"], 0.6);
}

TEST(Campaign, ShowsKillsThatAreNotMonotone) {
  const auto script = [](const Recipe& recipe, std::size_t set) {
    return recipe.epochs == 1 || recipe.epochs == 9 ||
                   (set == Subject::train_index && recipe.epochs < 12)
               ? 0.6
               : 0.8;
  };
  for (const char* section :
       {"{search: binary, operators: [HNE]}", "operators: {HNE: [1, 6, 9]}"}) {
    const Json sets = run_scripted(section, script)["operators"][0]["sets"];
    EXPECT_EQ(sets["test"]["reversals"][0].dump(), R"({"killed":9,"survived":6})");
    EXPECT_EQ(sets["train"]["monotone"], true);
  }
}

TEST(Campaign, AnUnusableOriginalStopsItBeforeAnyMutant) {
  for (const double accuracy : {0.49, std::nan("")}) {
    Planned planned("instances: 3");
    ScriptedRunner runner([&](const Recipe&, std::size_t) { return accuracy; });
    EXPECT_THROW(run_campaign(planned.plan, runner), RunError);
    EXPECT_EQ(runner.counts().trained, 3U);
  }
  const Json allowed = run_scripted("{allow_weak_original: true, operators: [HDB]}",
                                    [](const Recipe&, std::size_t) { return 0.4; });
  EXPECT_THAT(allowed["warnings"][0].get<std::string>(),
              HasSubstr("no better than a constant guess"));
}

TEST(Campaign, EveryValueOfEveryOperatorTrainsForBothTasks) {
  Json regression = subject_for_all_operators();
  regression["data"] = regression_changes()["data"];
  regression["model"]["layers"][0]["dense"]["activation"] = "relu";
  regression["model"]["layers"][2]["dense"] = {{"units", 1}};
  for (const Json& changes : {subject_for_all_operators(), regression}) {
    Planned planned("{instances: 2, grid: full, allow_weak_original: true}", changes);
    Store store(planned.folder / "store");
    LocalRunner runner(store, {.workers = 2, .keep_weights = KeepWeights::none});
    const Json result =
        result_json(campaign_result(planned.plan, run_campaign(planned.plan, runner)));
    EXPECT_EQ(result["operators"].size(), 24U);
    for (const Json& mutant : result["mutants"])
      EXPECT_NE(mutant["status"], "crashed") << mutant["id"] << mutant["reason"];
  }
}

TEST(WeakSet, HoldsTheConfidentInputsOrTheUnsteadyOnes) {
  const Scratch folder;
  const Subject classifier = load_blobs(folder).subject;
  std::vector<float> outputs(300);
  for (std::size_t row = 0; row < 100; ++row)
    outputs[(3 * row) + (row % 3)] = static_cast<float>(row + 1) / 100;
  const std::vector confident{Outcomes::of(classifier.task, outputs, std::vector<float>(100))};
  EXPECT_EQ(derive_weak_rows(classifier, confident, {}).rows, index_range(50, 100));
  EXPECT_EQ(derive_weak_rows(classifier, confident, {.confidence = 0.9}).rows,
            index_range(89, 100));

  const Subject regressor = load_blobs(folder, regression_changes()).subject;
  std::vector unsteady(
      2, Outcomes::of(regressor.task, regressor.test()->targets(), std::vector<float>(100)));
  for (std::size_t row = 0; row < 10; ++row) ++unsteady[1].outputs[20 + row];
  EXPECT_EQ(derive_weak_rows(regressor, unsteady, {.fraction = 0.1}).rows, index_range(20, 30));
}

TEST(BinarySearch, BracketsAnyThresholdWithinItsPrecision) {
  EXPECT_TRUE(rc::check([](bool descending) {
    const double threshold = *rc::gen::resize(100, rc::gen::inRange(1, 10'000)) / 100.0;
    const auto kills = [&](double value) {
      return descending ? value <= threshold : value >= threshold;
    };
    BinarySearch search(descending ? SearchRange{100, 0, 5, 2} : SearchRange{0, 100, 5, 2});
    while (const std::optional<double> value = search.next()) search.record(kills(*value));
    const double boundary = search.boundary().value_or(NAN);
    RC_ASSERT(kills(boundary) && !kills(search.last_survivor()));
    RC_ASSERT(std::abs(boundary - search.last_survivor()) <= 5);
  }));
}

}  // namespace deepassay::mutation
