#include "data/metrics.hpp"

#include <cmath>

#include "support/files.hpp"

namespace deepassay {

TEST(Metrics, MatchScikitLearn) {
  std::set<std::string> checked{"loss"};
  for (const Json& example : read_json(source_folder() / "tests/oracles/data_cases.json")) {
    const Json& rows = example.at("outputs");
    const Task task{rows[0].size(), example.at("classes"), example.at("threshold")};
    std::vector<float> outputs;
    for (const Json& row : rows) outputs.insert(outputs.end(), row.begin(), row.end());
    const Outcomes full = Outcomes::of(task, outputs, std::vector<float>(rows.size()));
    Outcomes compact = full;
    compact.compact(task);
    const auto targets = example.at("targets").get<std::vector<float>>();
    for (const auto& [name, expected] : example.at("metrics").items()) {
      const Metric metric{name, example.at("parameter")};
      EXPECT_NEAR(metric.of(task, targets, metric.type().needs_outputs ? full : compact),
                  expected.get<double>(), 1e-6)
          << example.at("name") << " " << name;
      checked.insert(name);
    }
  }
  EXPECT_EQ(checked.size(), metric_types().size());
}

TEST(Metrics, OfASelectionSeeOnlyItsRows) {
  const Task task{.outputs = 1, .classes = 2};
  const Outcomes outcomes = Outcomes::of(task, {0.9F, 0.2F, 0.8F}, {1, 2, 6});
  const Outcomes selected = outcomes.select(std::vector<std::size_t>{1, 2});
  EXPECT_EQ(Metric{"loss"}.of(task, std::vector<float>{0, 0}, selected), 4);
  EXPECT_EQ(Metric{"accuracy"}.of(task, std::vector<float>{0, 0}, selected), 0.5);
}

TEST(Metrics, AreNaNWhereAnOutputIs) {
  const Task task{.outputs = 2, .classes = 2};
  EXPECT_TRUE(std::isnan(
      Metric{"accuracy"}.of(task, std::vector<float>{0}, Outcomes::of(task, {1, NAN}, {0}))));
}

TEST(Metrics, KnowWhereTheyAreUndefined) {
  const Task task{.outputs = 3, .classes = 3};
  const std::vector<float> one_class{2, 2};
  EXPECT_FALSE(Metric{"auc"}.is_defined_on(task, one_class));
  EXPECT_FALSE((Metric{"recall", 1}.is_defined_on(task, one_class)));
  EXPECT_TRUE((Metric{"recall", 2}.is_defined_on(task, one_class)));
  EXPECT_FALSE(Metric{"r2"}.is_defined_on({}, one_class));
}

}  // namespace deepassay
