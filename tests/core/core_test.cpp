#include <rapidcheck.h>

#include <cmath>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "support/files.hpp"

namespace deepassay {

TEST(Random, MatchesThePublishedSplitMix64Sequence) {
  Random random(Stream(1234567));
  EXPECT_EQ(random.bits(), 6457827717110365317U);
  EXPECT_EQ(random.bits(), 3203168211198807973U);
}

TEST(Random, StreamsDifferByEveryPartOfTheirMeaning) {
  std::set<std::uint64_t> keys;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (std::uint64_t number = 0; number < 20; ++number) {
      keys.insert(Stream(seed).child(number).key());
      keys.insert(Stream(seed).child("a").child(number).key());
      keys.insert(Stream(seed).child(number).child("a").key());
    }
  }
  EXPECT_EQ(keys.size(), 1200U);
}

TEST(Random, NormalDrawsHaveTheNormalsMoments) {
  Random random(Stream(3));
  constexpr int draws = 200'000;
  std::array<double, 5> moments{};
  for (int i = 0; i < draws; ++i) {
    const double value = random.normal();
    for (int power = 1; power < 5; ++power) moments.at(power) += std::pow(value, power) / draws;
  }
  EXPECT_NEAR(moments[1], 0, 0.01);
  EXPECT_NEAR(moments[2], 1, 0.01);
  EXPECT_NEAR(moments[4], 3, 0.07);
}

TEST(Random, ShufflesReachEveryOrderEquallyOften) {
  Random random(Stream(5));
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 6000; ++i) ++counts[random.sample(std::vector{1, 2, 3}, 3)];
  ASSERT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 100);
}

TEST(Files, AFailedWriteLeavesNothingBehind) {
  const Scratch folder;
  folder.write("taken/inside", "old");
  EXPECT_THROW(write_atomically(folder / "taken", "new"), RunError);
  EXPECT_EQ(content_of(folder / "taken/inside"), "old");
  EXPECT_TRUE(files_ending(folder.path(), ".partial").empty());
}

TEST(Files, ReadingNamesWhatIsWrong) {
  const Scratch folder;
  EXPECT_THAT(input_error([&] { read_file(folder / "absent", 9); }),
              HasSubstr("absent: cannot be read: No such file"));
  EXPECT_THAT(input_error([&] { read_file(folder.path(), 9); }), HasSubstr("is a folder"));
  EXPECT_THAT(input_error([&] { read_file(folder.write("long", "0123456789"), 9); }),
              HasSubstr("over the limit of 9 B"));
}

TEST(Text, SuggestsTheNearestNameOrListsAll) {
  EXPECT_EQ(unknown_name("key", "epoch", {"loss", "epochs"}),
            "unknown key 'epoch'; did you mean 'epochs'?");
  EXPECT_EQ(unknown_name("key", "banana", {"loss", "epochs"}),
            "unknown key 'banana'; choose from loss or epochs");
}

TEST(Text, QuotingDisarmsControlCharactersAndCutsBetweenCharacters) {
  EXPECT_EQ(quote("a\x1b[31m\n"), "'a?[31m?'");
  EXPECT_EQ(quote(std::string(59, 'a') + "éé"), "'" + std::string(59, 'a') + "...'");
}

TEST(JsonNumbers, SurviveText) {
  EXPECT_TRUE(rc::check([](double number) {
    RC_ASSERT(number_from(Json::parse(to_text(json_number(number)))) == number);
  }));
  EXPECT_EQ(to_text(json_numbers(std::vector{std::nan(""), HUGE_VAL, -HUGE_VAL})),
            R"(["nan","inf","-inf"])");
}

}  // namespace deepassay
