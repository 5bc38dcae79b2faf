#include "data/metrics.hpp"

#include <cmath>

#include "support/files.hpp"

namespace deepassay {

TEST(Metrics, MatchScikitLearn) {
  std::set<std::string> checked{"loss"};
  for (const Json& example : read_json(source_folder() / "tests/oracles/data_cases.json")) {
    const Json& rows = example.at("outputs");
    Task task{.outputs = rows[0].size(),
              .classes = example.at("classes"),
              .threshold = example.at("threshold"),
              .is_multilabel = example.contains("multilabel"),
              .steps = example.value("steps", std::size_t{0})};
    if (const Json masks = example.value("masks", Json()); !masks.is_null())
      task.masks = {masks.at("shape").get<Shape>(), masks.at("classes"), masks.at("channels_first"),
                    255};
    const auto targets = example.at("targets").get<std::vector<float>>();
    std::vector<float> outputs;
    for (const Json& row : rows) outputs.insert(outputs.end(), row.begin(), row.end());
    const Outcomes full = Outcomes::of(task, outputs, std::vector<float>(rows.size()), targets);
    Outcomes compact = full;
    compact.compact(task);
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

TEST(Outcomes, GiveTheErrorOfEachInputAfterTheyAreCompacted) {
  const Task tags{.outputs = 3, .is_multilabel = true};
  const Task pixels{.outputs = 6, .threshold = 0, .masks = {{2, 3}, 2, false, 255}};
  const auto expect_error = [](const Task& task, const std::vector<float>& output,
                               const std::vector<float>& target, double expected) {
    Outcomes outcomes = Outcomes::of(task, output, {0}, target);
    outcomes.append(Outcomes::of(task, output, {0}, task.prediction(output)));
    outcomes.compact(task);
    EXPECT_TRUE(outcomes.outputs.empty());
    const Outcomes swapped = outcomes.select(std::vector<std::size_t>{1, 0});
    EXPECT_DOUBLE_EQ(task.error(output, target), expected);
    EXPECT_DOUBLE_EQ(swapped.error(task, 1, target), expected);
    EXPECT_EQ(swapped.error(task, 0, task.prediction(output)), 0);
  };
  expect_error(tags, {0.9F, 0.6F, 0.1F}, {1, 0, 1}, 2);
  // The IoU is 2/3 for each class, since the last pixel does not count.
  expect_error(pixels, {1, 1, 1, -1, -1, 1}, {1, 1, 0, 0, 0, 255}, 1 - (2.0 / 3));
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
