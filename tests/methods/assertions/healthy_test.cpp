#include "methods/assertions/healthy.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "core/random.hpp"
#include "methods/assertions/judgement.hpp"
#include "stats/early_stopping.hpp"

namespace deepassay::assertions {
namespace {

/// A classifier whose seeds move each class and each input a little, as trainings do.
class SimulatedClassifier {
 public:
  SimulatedClassifier(std::size_t classes, std::size_t rows) {
    exam.task = {.outputs = classes, .classes = classes};
    exam.loss.name = "sparse_categorical_crossentropy";
    for (std::size_t row = 0; row < rows; ++row) {
      exam.targets.push_back(static_cast<float>(row % classes));
      margins_.push_back(2.5 + (2 * random_.normal()));
    }
    families = families_of(exam);
  }

  /// The first class loses `harm` of each input's margin.
  Measured run(double harm = 0) {
    std::vector<double> shifts(exam.task.classes);
    for (double& shift : shifts) shift = 0.25 * random_.normal();
    shifts[0] -= harm;
    Outcomes outcomes;
    for (std::size_t row = 0; row < margins_.size(); ++row) {
      const std::size_t label = row % shifts.size();
      const double margin = margins_[row] + shifts[label] + (0.4 * random_.normal());
      outcomes.losses.push_back(static_cast<float>(std::log1p(std::exp(-margin))));
      outcomes.classes.push_back(
          static_cast<std::uint16_t>(margin > 0 ? label : (label + 1) % shifts.size()));
    }
    return measure_run(families, outcomes);
  }

  std::vector<Measured> runs(std::size_t count, double harm = 0) {
    std::vector<Measured> all;
    while (all.size() < count) all.push_back(run(harm));
    return all;
  }

  int rejections(const Limits& limits, std::size_t count, double harm = 0) {
    int rejected = 0;
    for (const Measured& own : runs(count, harm))
      rejected += passes_all(judge_run(families, limits, own)) ? 0 : 1;
    return rejected;
  }

  Exam exam;
  std::vector<Family> families;

 private:
  Random random_{Stream(7)};
  std::vector<double> margins_;
};

TEST(HealthySpread, GivesStudentsPredictionLimitOnTheLogarithm) {
  const Family loss{.name = "loss", .share = 1, .parts = {"loss"}};
  std::vector<Measured> runs;
  for (const double value : {0.27, 0.31, 0.29, 0.34, 0.28, 0.30}) runs.push_back({{value}});
  // With v = log(x + mean(x) / 10), SciPy's exp(mean(v) + t.isf(0.01, 5) * std(v, ddof=1) *
  // sqrt(7 / 6)) - mean(x) / 10 is 0.39911.
  const Limit limit = HealthySpread(loss, 0, runs).limits(0.01)[0].value_or(Limit());
  EXPECT_EQ(limit.value, 0.400);
  EXPECT_THAT(limit.healthy, testing::ElementsAre(0.27, 0.34));
}

TEST(HealthySpread, KeepsTheRateOfFalseAlarmsAndCatchesOneClassAmongFewOrMany) {
  for (const auto& [classes, rows, harm] :
       {std::tuple<std::size_t, std::size_t, double>{10, 1000, 2}, {1000, 4000, 12}}) {
    SimulatedClassifier model(classes, rows);
    int healthy = 0;
    int faulty = 0;
    for (int campaign = 0; campaign < 8; ++campaign) {
      const auto spreads = spreads_of(model.families, model.runs(40));
      const Limits limits = limits_for(model.families, spreads, 0.05);
      healthy += model.rejections(limits, 50);
      faulty += model.rejections(limits, 5, harm);
    }
    EXPECT_LE(healthy, 0.05 * 400) << classes;
    EXPECT_GE(faulty, 0.9 * 40) << classes;
  }
}

TEST(HealthySpread, NoticesAFaultyClassAndRarelyAHealthyMutant) {
  SimulatedClassifier model(10, 300);
  int noticed = 0;
  for (int campaign = 0; campaign < 200; ++campaign)
    noticed +=
        notices_of(spreads_of(model.families, model.runs(20)), model.runs(10)).empty() ? 0 : 1;
  EXPECT_LE(noticed, 0.05 * 200);
  EXPECT_THAT(notices_of(spreads_of(model.families, model.runs(20)), model.runs(10, 0.7)),
              testing::Contains(testing::Field(&Notice::measure, "class 0's loss")));
}

TEST(HealthySpread, ExcusesOnlyTheLossesOfAModelThatBeatsEveryHealthyRun) {
  SimulatedClassifier model(10, 1000);
  const Limits limits =
      limits_for(model.families, spreads_of(model.families, model.runs(40)), 0.05);
  const auto passes = [&](const Measured& run) {
    return passes_all(judge_run(model.families, limits, run));
  };
  Measured run = model.run();
  run[1][0] *= 2;
  EXPECT_FALSE(passes(run));
  run[0][0] = 0.99;
  EXPECT_TRUE(passes(run));
  run.back()[3] = 0.2;
  EXPECT_FALSE(passes(run));
}

TEST(KillCountInterval, IsTheBinomialOneAroundTheSureKills) {
  // SciPy's binom.interval(0.95, 20, 0.3) is 2 to 10.
  std::vector<double> chances(20, 0.3);
  chances.insert(chances.end(), {1, 1, 1, 0});
  EXPECT_THAT(stats::kill_count_interval(chances), testing::ElementsAre(5, 13));
}

}  // namespace
}  // namespace deepassay::assertions
