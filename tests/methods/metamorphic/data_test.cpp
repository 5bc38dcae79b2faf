#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "methods/metamorphic/changes.hpp"
#include "methods/metamorphic/stored_file.hpp"
#include "methods/metamorphic/table.hpp"
#include "support/files.hpp"

namespace deepassay::metamorphic {
namespace {

/// Of a grey image of 3 x 3.
std::vector<float> changed(const std::string& yaml) {
  std::vector<float> sample{10, 20, 30, 40, 50, 60, 70, 80, 250};
  const SampleSpace space{DType::u8,
                          {3, 3},
                          std::vector<float>(9, 0),
                          std::vector<float>(9, 255),
                          std::vector<bool>(9, true),
                          std::vector<bool>(9, false),
                          Picture{3, 3}};
  Draft draft{std::move(sample), Random(Stream(0))};
  read_changes(parse_yaml("change: " + yaml, "test").at("change"), space)({&draft, 1});
  return draft.sample;
}

}  // namespace

// As numpy.fliplr, flipud and rot90, and scipy.ndimage.shift with mode="nearest".
TEST(Changes, MoveAnImageAsNumpyDoes) {
  EXPECT_THAT(changed("flip_horizontal"), ElementsAre(30, 20, 10, 60, 50, 40, 250, 80, 70));
  EXPECT_THAT(changed("flip_vertical"), ElementsAre(70, 80, 250, 40, 50, 60, 10, 20, 30));
  EXPECT_THAT(changed("{rotate: 90}"), ElementsAre(30, 60, 250, 20, 50, 80, 10, 40, 70));
  EXPECT_THAT(changed("{shift: [1, -1]}"), ElementsAre(20, 30, 30, 20, 30, 30, 50, 60, 60));
  EXPECT_EQ(changed("[flip_horizontal, flip_vertical]"), changed("{rotate: 180}"));
}

TEST(Changes, StayStorable) {
  EXPECT_THAT(changed("{brightness: 0.2}"), ElementsAre(61, 71, 81, 91, 101, 111, 121, 131, 255));
  EXPECT_THAT(changed("{multiply: {0: 0.26}}"), ElementsAre(3, 20, 30, 40, 50, 60, 70, 80, 250));
  EXPECT_THAT(input_error([] { changed("flip_horizontally"); }), HasSubstr("flip_horizontal'"));
  EXPECT_THAT(input_error([] { changed("{shift: 2}"); }), HasSubstr("[DOWN, RIGHT]"));
}

RC_GTEST_PROP(Tables, AlteringChangesMostLabelsOfThePartAndNoOther, ()) {
  auto labels =
      *rc::gen::container<std::vector<std::int64_t>>(rc::gen::inRange<std::int64_t>(0, 5));
  labels.insert(labels.end(), {0, 1});
  const auto first = *rc::gen::inRange<std::size_t>(0, labels.size());
  Table table{.y = Array({std::ssize(labels)}, labels)};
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
  Table table{.y = Array({8}, std::vector<std::int64_t>{2, 0, 2, 0, 1, 1, 0, 2})};
  alter_labels(table, 0, 8);
  EXPECT_THAT(doubles_of(table.y), ElementsAre(2, 0, 0, 2, 1, 2, 1, 0));
}

TEST(StoredFiles, ATableKeepsTheLinesAboveItsRows) {
  const Scratch folder;
  for (const std::string text : {"# a,b,label\n1,2,0\n3,4,1\n", "0,1,2\n1,2,0\n3,4,1\n",
                                 "Title\r\n\r\n,a,b,label\r\n,1,2,0\n,3,4,1\n"}) {
    const StoredFile file(folder.write("a.csv", text), {.label = "-1", .has_header = true});
    EXPECT_EQ(file.arrays().at("y").rows(), 2U);
    EXPECT_EQ(file.content_with(file.arrays()), text);
  }
}

TEST(StoredFiles, ATableKeepsItsFormAndItsOtherColumns) {
  const Scratch folder;
  const StoredFile file(folder.write("a.csv", "id;size;kind\n\"x;1\";1,5;cat\nx2;2;dog\n"),
                        {"kind", {"id"}});
  Table table{.x = file.arrays().at("x"), .y = file.arrays().at("y")};
  alter_labels(table, 0, 1);
  rewrite_samples(table, DType::f64,
                  [](std::span<double> sample, std::size_t) { sample[0] += 0.25; });
  EXPECT_EQ(file.content_with({{"x", table.x}, {"y", table.y}}),
            "id;size;kind\n\"x;1\";1,75;dog\nx2;2,25;dog\n");
}

TEST(StoredFiles, ACifarBatchIsWrittenAsItWasRead) {
  std::string records;
  for (int i = 0; i < 2 * 3073; ++i) records += static_cast<char>(i % 3073 == 0 ? 3 : i % 251);
  const Scratch folder;
  const StoredFile file(folder.write("data_batch_1.bin", records), {});
  EXPECT_EQ(file.content_with(file.arrays()), records);
}

}  // namespace deepassay::metamorphic
