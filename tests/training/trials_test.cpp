#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/files.hpp"
#include "training/trials/editable_file.hpp"
#include "training/trials/observation.hpp"
#include "training/trials/table_change.hpp"

namespace deepassay {

RC_GTEST_PROP(Tables, AlteringChangesMostLabelsOfThePartAndNoOther, ()) {
  auto labels =
      *rc::gen::container<std::vector<std::int64_t>>(rc::gen::inRange<std::int64_t>(0, 5));
  labels.insert(labels.end(), {0, 1});
  const auto first = *rc::gen::inRange<std::size_t>(0, labels.size());
  DataTable table{.y = Array({std::ssize(labels)}, labels)};
  alter_labels(table, first, labels.size());
  std::size_t changed = 0;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const std::int64_t label = table.y.values<std::int64_t>()[row];
    changed += label != labels[row] ? 1 : 0;
    RC_ASSERT(label == labels[row] || row >= first);
    RC_ASSERT(std::ranges::count(labels, label) > 0);
  }
  RC_ASSERT(2 * changed >= labels.size() - first);
}

TEST(Tables, AlteredLabelsFirstAppearInTheSameOrder) {
  DataTable table{.y = Array({8}, std::vector<std::int64_t>{2, 0, 2, 0, 1, 1, 0, 2})};
  alter_labels(table, 0, 8);
  EXPECT_THAT(doubles_of(table.y), ElementsAre(2, 0, 0, 2, 1, 2, 1, 0));
}

TEST(EditableFiles, ATableKeepsTheLinesAboveItsRows) {
  const Scratch folder;
  for (const std::string text : {"# a,b,label\n1,2,0\n3,4,1\n", "0,1,2\n1,2,0\n3,4,1\n",
                                 "Title\r\n\r\n,a,b,label\r\n,1,2,0\n,3,4,1\n"}) {
    const EditableFile file(folder.write("a.csv", text), {.label = "-1", .has_header = true});
    EXPECT_EQ(file.arrays().at("y").rows(), 2U);
    EXPECT_EQ(file.content_with(file.arrays()), text);
  }
}

TEST(EditableFiles, ATableKeepsItsFormAndItsOtherColumns) {
  const Scratch folder;
  const EditableFile file(folder.write("a.csv", "id;size;kind\n\"x;1\";1,5;cat\nx2;2;dog\n"),
                          {"kind", {"id"}});
  DataTable table{.x = file.arrays().at("x"), .y = file.arrays().at("y")};
  alter_labels(table, 0, 1);
  rewrite_samples(table, DType::f64,
                  [](std::span<double> sample, std::size_t) { sample[0] += 0.25; });
  EXPECT_EQ(file.content_with({{"x", table.x}, {"y", table.y}}),
            "id;size;kind\n\"x;1\";1,75;dog\nx2;2,25;dog\n");
}

TEST(EditableFiles, ACifarBatchIsWrittenAsItWasRead) {
  std::string records;
  for (int i = 0; i < 2 * 3073; ++i) records += static_cast<char>(i % 3073 == 0 ? 3 : i % 251);
  const Scratch folder;
  const EditableFile file(folder.write("data_batch_1.bin", records), {});
  EXPECT_EQ(file.content_with(file.arrays()), records);
}

TEST(Tables, ScalingLeavesFlatSamplesAndTrainingDataAlone) {
  const TableChange change{.kind = TableChange::Kind::scale_test, .factors = {2, 3}, .floor = 1};
  const DataTable training{.x = Array({3, 2}, std::vector<float>{0, 4, 1, 5, 7, 7})};
  DataTable table = training;
  change.apply(table);
  EXPECT_EQ(doubles_of(table.x), doubles_of(training.x));
  table.is_test = true;
  change.apply(table);
  EXPECT_THAT(doubles_of(table.x), ElementsAre(0, 8, 3, 15, 7, 7));
}

TEST(Observations, AnEntryWithoutAProcessorIsRead) {
  Entry entry =
      Observation{.fingerprint = "abc", .cpu = "one", .training_loss = {{1, 0.5}}}.entry();
  entry.facts.erase("cpu");
  entry.facts["facts"] = Json::parse(R"({"inspection": {"parameters": [{"name": "w", "size": 3,
    "is_trained": true, "pulls": [0.1, null], "cosine": 1, "decay": 0, "learns": true,
    "idle_channels": []}]}})");
  const Observation seen = Observation::of(entry);
  EXPECT_EQ(seen.fingerprint, "abc");
  EXPECT_EQ(seen.cpu, "");
  EXPECT_EQ(seen.training_loss.at(1), 0.5);
  EXPECT_EQ(seen.inspection.value_or(Inspection()).parameters.at(0).coefficients[0], 0.1);
}

}  // namespace deepassay
