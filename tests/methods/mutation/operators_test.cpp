#include <set>

#include "methods/mutation/planned.hpp"
#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

std::vector<std::ptrdiff_t> class_sizes(const DataView& data) {
  return {std::ranges::count(data.targets, 0.0F), std::ranges::count(data.targets, 1.0F),
          std::ranges::count(data.targets, 2.0F)};
}

/// What the first mutant adds to each input value.
std::vector<float> input_noise(const Planned& planned) {
  const DataView noisy = planned.training().data;
  const std::size_t size = noisy.data->inputs()[0].values.size();
  std::vector<float> noise(size);
  std::vector<float> clean(size);
  noisy.gather(0, index_range(0, noisy.size()), noise);
  DataView::of(noisy.data).gather(0, index_range(0, noisy.size()), clean);
  for (std::size_t i = 0; i < size; ++i) noise[i] -= clean[i];
  return noise;
}

double column_deviation(const std::vector<float>& values, std::size_t column, std::size_t width) {
  std::vector<double> picked;
  for (std::size_t i = column; i < values.size(); i += width) picked.push_back(values[i]);
  return stats::population_deviation(picked);
}

std::string refusal(const std::string& section) {
  return input_error([&] { const Planned planned(section); });
}

}  // namespace

// The classes have 60, 100 and 40 rows.
TEST(DataOperators, HitTheRowsThatTheyName) {
  const auto sizes = [](const std::string& entry) {
    return class_sizes(Planned("operators: {" + entry + "}").training().data);
  };
  EXPECT_THAT(sizes("delete_training_data: 12.5"), ElementsAre(53, 88, 35));
  EXPECT_THAT(sizes("delete_training_data: 99"), ElementsAre(1, 1, 1));
  EXPECT_THAT(sizes("unbalance_train_data: 100"), ElementsAre(0, 100, 0));
  EXPECT_THAT(sizes("make_output_classes_overlap: 29"), ElementsAre(89, 100, 40));
  EXPECT_THAT(sizes("change_label: 57"), ElementsAre(testing::Gt(75), 43, testing::Gt(55)));
}

TEST(DataOperators, OverlapCopiesComeFromTheLargestClass) {
  const Planned planned("operators: {TCO: 50}");
  const DataView data = planned.training().data;
  const std::set copied(data.rows.begin() + 200, data.rows.end());
  EXPECT_EQ(copied.size(), 50U);
  for (const std::size_t row : copied) EXPECT_EQ(planned.subject.train()->targets()[row], 1);
}

TEST(DataOperators, RegressionTargetsGetNoiseAndBuckets) {
  const Planned noisy("operators: {change_label: 50}", regression_changes());
  const std::vector<float>& clean = noisy.subject.train()->targets();
  std::vector<float> noise = noisy.training().data.targets;
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] -= clean[i];
  EXPECT_NEAR(column_deviation(noise, 0, 1) / column_deviation(clean, 0, 1), 0.5, 0.07);

  EXPECT_EQ(Planned("operators: {TUD: 100}", regression_changes()).training().data.size(), 136U);
  // The copies run through the 32 lowest targets in ascending order, then start again.
  const std::vector<float> targets =
      Planned("operators: {TCO: 25}", regression_changes()).training().data.targets;
  std::vector<float> sorted = clean;
  std::ranges::sort(sorted);
  ASSERT_EQ(targets.size(), 234U);
  for (std::size_t i = 0; i < 34; ++i) EXPECT_EQ(targets[200 + i], sorted[i % 32]);
}

TEST(DataOperators, NoiseOnAnImageFollowsEachSamplesSpread) {
  const Planned planned("operators: {add_noise: 60}", Json::parse(R"({
    "model": {"layers": ["flatten", {"dense": 3}]},
    "data": {"train": {"path": "train.npz", "x": "image"}, "test": {"path": "test.npz", "x": "image"}}})"));
  const std::vector<float> noise = input_noise(planned);
  const std::vector<float> clean = planned.subject.train()->inputs()[0].values.to_floats();
  std::vector<double> relative;
  for (std::size_t i = 0; i < noise.size(); ++i) {
    const std::vector<double> sample(&clean[i - (i % 4)], &clean[i - (i % 4)] + 4);
    if (noise[i] != 0) relative.push_back(noise[i] / stats::population_deviation(sample));
  }
  EXPECT_EQ(relative.size(), 4U * 120);
  EXPECT_NEAR(stats::population_deviation(relative), 0.6, 0.05);
}

TEST(DataOperators, NoiseOnATableFollowsEachColumnAndSparesIdsAndCategories) {
  const Scratch folder;
  std::string table = "user_id,small,large,flag,colour,y\n";
  for (int row = 0; row < 400; ++row) {
    table += fmt::format("{},{},{},{},{},{}\n", row, 2 + (row % 2 * 2), row % 2 * 2000, row % 2,
                         row % 2 == 0 ? "red" : "blue", row % 3);
  }
  const Json set{{"path", folder.write("t.csv", table)}, {"label", "y"}, {"ids", {"user_id"}}};
  const Json changes{{"data", {{"train", set}, {"test", set}}}};
  const std::vector<float> noise = input_noise(Planned("operators: {add_noise: 100}", changes));
  EXPECT_NEAR(column_deviation(noise, 1, 6), 1, 0.1);
  EXPECT_NEAR(column_deviation(noise, 2, 6), 1000, 100);
  for (const std::size_t spared : {0, 3, 4, 5}) EXPECT_EQ(column_deviation(noise, spared, 6), 0);
  EXPECT_GT(column_deviation(
                input_noise(Planned("operators: {add_noise: 100}", changes, "dissertation")), 3, 6),
            100);
}

TEST(Operators, EachChangesExactlyWhatItSays) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HBS: 16", "/recipe/batch_size=16"},
      {"HLR: 0.01", "/recipe/optimizer/learning_rate=0.01"},
      {"HNE: 2", "/recipe/epochs=2"},
      {"HDB: all", "/recipe/batch_size=160"},
      {"ACH: {values: tanh, layers: last}", R"(/graph/layers/4/fields/function="tanh")"},
      {"ARM: all", R"(/graph/layers/4/fields/function="linear")"},
      {"AAL: selu", R"(/graph/layers/1/fields/function="selu")"},
      {"RAW: l1", "/graph/layers/3/fields/kernel_regularizer/l1=0.01"},
      {"RCW: all", "/graph/layers/0/fields/kernel_regularizer/l1=0.01"},
      {"RRW: all", "/graph/layers/0/fields/kernel_regularizer/l2=0.0"},
      {"RCD: 0.75", "/graph/layers/2/fields/rate=0.75"},
      {"RCP: 1", "/recipe/early_stopping/patience=1"},
      {"WCI: {values: ones, layers: first}",
       R"(/graph/layers/0/fields/kernel_initializer/name="ones")"},
      {"WAB: all", "/graph/layers/0/fields/use_bias=true"},
      {"WRB: all", "/graph/layers/3/fields/use_bias=false"},
      {"LCH: mse", R"(/recipe/loss/name="mean_squared_error")"},
      {"OCH: adamax", R"(/recipe/optimizer/name="adamax"/recipe/optimizer/learning_rate=0.001)"},
      {"OCG: all", "/recipe/clipping/limit=0.5"},
      {"VRM: all", "/recipe/validation_split=0.0"},
  };
  for (const auto& [entry, expected] : cases) {
    const Planned planned("operators: {" + entry + "}", subject_for_all_operators());
    ASSERT_EQ(planned.ids().size(), 1U) << entry;
    const engine::Training mutant = planned.training();
    std::string changes;
    for (const Json& change :
         Json::diff({{"graph", planned.subject.graph}, {"recipe", planned.subject.recipe}},
                    {{"graph", mutant.graph}, {"recipe", mutant.recipe}})) {
      changes += change.at("path").get<std::string>() + "=" + change.at("value").dump();
    }
    // Swapping l2 may keep it beside l1, or not.
    EXPECT_EQ(entry.starts_with("RCW") ? changes.substr(0, expected.size()) : changes, expected);
  }
}

TEST(Plan, TheDefaultCampaignCoversAll24Operators) {
  const Planned planned("", subject_for_all_operators());
  std::set<std::string_view> used;
  for (const Mutant& mutant : planned.plan.mutants()) {
    EXPECT_FALSE(mutant.is_idle()) << mutant.id;
    used.insert(mutant.kind->code);
  }
  EXPECT_EQ(used.size(), 24U);
  EXPECT_GT(Planned("grid: full", subject_for_all_operators()).ids().size(),
            2 * planned.ids().size());
}

TEST(Plan, SaysWhyAnOperatorDoesNotApply) {
  const Planned planned("operators: [add_bias, remove_validation_set]");
  ASSERT_EQ(planned.plan.inapplicable().size(), 2U);
  EXPECT_EQ(planned.plan.inapplicable()[0].reason,
            "it needs a layer without a bias, and the model has none");
  EXPECT_EQ(planned.plan.inapplicable()[1].reason, "training has no validation set");
}

TEST(Plan, NamesEditsThatChangeNothingOrEqualAnother) {
  const std::string section =
      R"(operators: {TCL: [0.5, 5, 5.5], HBS: [50, 512], HDB: all, VRM: all, ARM: [hidden],
      ACH: {values: [relu, linear], layers: hidden}, WCI: {values: [zeros, constant], layers: hidden}, LCH: categorical_crossentropy})";
  const Json changes{{"training", {{"validation_data", "test"}}}};
  const Planned planned(section, changes);
  Names idle;
  for (const Mutant& mutant : planned.plan.mutants()) {
    if (planned.plan.jobs(mutant, 20).empty())
      idle.push_back(mutant.id + "=" + mutant.same_as.value_or(""));
  }
  EXPECT_THAT(
      idle,
      ElementsAre("change_label:0.5=", "change_label:5.5=change_label:5",
                  "change_batch_size:50=", "change_batch_size:512=disable_batching",
                  "change_activation_function:relu@hidden=",
                  "change_activation_function:linear@hidden=remove_activation_function@hidden",
                  "change_weights_initialisation:constant@hidden=change_weights_initialisation:"
                  "zeros@hidden",
                  "change_loss_function:categorical_crossentropy=", "remove_validation_set="));
  const Planned published(section, changes, "dissertation");
  for (const Mutant& mutant : published.plan.mutants())
    EXPECT_EQ(published.plan.jobs(mutant, 20).size(), 20U);
}

TEST(Plan, AReluBeforeAReluChangesNothing) {
  const Json changes =
      Json::parse(R"({"model": {"layers": [{"dense": 8}, {"activation": "relu"}, {"dense": 3}]}})");
  EXPECT_THAT(
      Planned("operators: [AAL]", changes).ids(),
      ElementsAre("add_activation_function:tanh@dense", "add_activation_function:relu@dense_1"));
}

TEST(Plan, WarnsOfFractionsGivenAsPercentages) {
  EXPECT_THAT(Planned("operators: {TCL: [0.25, 0.5], TRD: [0.5, 5], RCD: 0.5}").plan.warnings(),
              ElementsAre("the values of change_label are percentages, so 0.5 means 0.5%"));
}

TEST(Plan, StreamsFollowMeaningNotPosition) {
  const Planned few("operators: {change_label: [25.0], change_epochs: [1, 2]}");
  const Planned many("operators: {add_noise: 25, change_label: [5, 25]}");
  const auto key = [](const Planned& planned, std::size_t index) {
    return planned.plan.mutants().at(index).stream.key();
  };
  EXPECT_EQ(key(few, 0), key(many, 1));
  EXPECT_EQ(key(few, 1), key(few, 2));
  const std::set keys{key(many, 0), key(many, 1), key(many, 2), many.plan.control().stream.key(),
                      original_jobs(many.subject, 1)[0].stream.key()};
  EXPECT_EQ(keys.size(), 5U);
}

TEST(Settings, AreRefusedWithAWayOut) {
  EXPECT_THAT(refusal("instances: 1"), HasSubstr("at least 2 instances"));
  EXPECT_THAT(refusal("operators: {change_labels: 5}"), HasSubstr("did you mean 'change_label'?"));
  EXPECT_THAT(refusal("operators: {change_label: 101}"), HasSubstr("from 0 to 100"));
  EXPECT_THAT(refusal("operators: {TRD: 100}"), HasSubstr("nothing to train on"));
  EXPECT_THAT(refusal("operators: {RCD: 1.0}"), HasSubstr("from 0 to below 1"));
  EXPECT_THAT(refusal("operators: {WRB: [hiden]}"), HasSubstr("did you mean 'hidden'?"));
  EXPECT_THAT(refusal("operators: {WRB: [dropout]}"), HasSubstr("needs a layer with a bias"));
  EXPECT_THAT(refusal("operators: {HDB: 3}"), HasSubstr("takes no values"));
  EXPECT_THAT(refusal("operators: {HNE: {decimals: 1}}"), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal("operators: {LCH: {search: binary}}"), HasSubstr("unknown key 'search'"));
  EXPECT_THAT(refusal("operators: [TCL, change_label]"), HasSubstr("listed twice"));
  EXPECT_THAT(refusal("weak_set: tst"), HasSubstr("did you mean 'test'?"));
}

}  // namespace deepassay::mutation
