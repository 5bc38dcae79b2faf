#include "methods/generation/archive.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "methods/generation/pareto.hpp"
#include "support/files.hpp"

namespace deepassay::generation {
namespace {

Candidate failure(float place, int cells, std::size_t lineage = 0) {
  const auto genome = std::make_shared<Genome>();
  genome->seed = static_cast<std::size_t>(place);
  return {.genome = genome,
          .to_target = {cells},
          .has_cell = true,
          .margin = Candidate::failing_margin,
          .digest = std::to_string(place),
          .location = std::make_shared<Location>(std::vector{place}),
          .lineage = lineage};
}

std::vector<float> places(const FailureArchive& archive) {
  std::vector<float> all;
  for (const Candidate& member : archive.members()) all.push_back(member.location->numbers[0]);
  std::ranges::sort(all);
  return all;
}

}  // namespace

TEST(Archive, TakesOnlyNewCloseFailures) {
  FailureArchive archive(5);
  Candidate passing = failure(1, 0);
  passing.margin = 2;
  Candidate outside = failure(2, 1);
  outside.has_cell = false;
  for (const Candidate& candidate : {passing, outside, failure(3, 2), failure(4, 1), failure(4, 1)})
    archive.offer(candidate);
  EXPECT_THAT(places(archive), ElementsAre(4));
  EXPECT_TRUE(archive.holds_seed(4));
  EXPECT_FALSE(archive.holds_seed(1));
}

TEST(Archive, WhenFullItPrefersTheNearerAndThenTheSparser) {
  FailureArchive archive(3);
  for (const Candidate& candidate :
       {failure(10, 0), failure(11, 0), failure(90, 1), failure(13, 0)})
    archive.offer(candidate);
  EXPECT_THAT(places(archive), ElementsAre(10, 11, 13));
  EXPECT_FALSE(archive.holds_seed(90));
  archive.offer(failure(500, 1));
  archive.offer(failure(12.5, 0));
  EXPECT_THAT(places(archive), ElementsAre(10, 11, 13));
  archive.offer(failure(40, 0));
  EXPECT_THAT(places(archive), ElementsAre(11, 13, 40));
}

TEST(Archive, ALineageHasOnePlace) {
  FailureArchive archive(5);
  for (const Candidate& candidate :
       {failure(1, 1, 7), failure(2, 0, 7), failure(3, 1, 7), failure(9, 1, 8)})
    archive.offer(candidate);
  EXPECT_THAT(places(archive), ElementsAre(2, 9));
}

RC_GTEST_PROP(FailureArchive, NeverLosesGroundAndKeepsSparsenessFresh,
              (const std::vector<std::uint8_t>& offers)) {
  FailureArchive archive(6);
  for (const std::uint8_t offer : offers) {
    const auto before = std::pair(archive.members().size(), archive.on_target());
    archive.offer(failure(offer, offer % 3, offer % 11));
    RC_ASSERT(archive.members().size() >= before.first && archive.on_target() >= before.second);
    for (const Candidate& member : archive.members())
      RC_ASSERT(member.sparseness == archive.sparseness(member));
  }
  RC_ASSERT(archive.members().size() <= 6U);
}

TEST(Fronts, TheLastFrontLosesItsMostCrowded) {
  const std::vector<Objectives> all{{9, 9, 0}, {1, 8, 0}, {2, 7, 0}, {2.2, 6.8, 0},
                                    {5, 4, 0}, {8, 1, 0}, {0, 0, 0}};
  EXPECT_THAT(select_by_fronts(all, 4), ElementsAre(6, 1, 5, 4));
  EXPECT_THAT(select_by_fronts(all, 99), ElementsAre(6, 1, 5, 4, 3, 2, 0));
}

}  // namespace deepassay::generation
