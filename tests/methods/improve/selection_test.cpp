#include "methods/strengthening/selection.hpp"

#include <rapidcheck.h>

#include <set>

#include "core/random.hpp"
#include "support/files.hpp"

namespace deepassay::improve {
namespace {

using Grades = std::vector<std::vector<double>>;

constexpr std::size_t instances = 20;

/// Each instance passes each input by its chance.
Grades draw(const std::vector<double>& chances, Random& random) {
  Grades grades(instances);
  for (std::vector<double>& instance : grades) {
    for (const double chance : chances) instance.push_back(random.uniform() < chance ? 1 : 0);
  }
  return grades;
}

/// With sums on the base set that vary, and do not tell the models apart.
Record record_of(Grades grades) {
  Record record{.grades = std::move(grades)};
  for (std::size_t i = 0; i < instances; ++i) record.sums.push_back(static_cast<double>(i % 5));
  return record;
}

std::vector<Pick> picks_for(const std::vector<double>& original,
                            const std::vector<std::vector<double>>& mutants, std::uint64_t seed,
                            std::size_t most = 1000) {
  Random random{Stream(seed)};
  const Record own = record_of(draw(original, random));
  const Ranker ranker(own.grades, 0.7);
  std::vector<Record> records;
  for (const std::vector<double>& chances : mutants) {
    Record& record = records.emplace_back(record_of(draw(chances, random)));
    record.rankings = ranker.rank(record.grades, 50);
  }
  return pick_inputs(own, records, {2, most, 1});
}

}  // namespace

TEST(Ranker, LeavesOutWhatTheOriginalsFailOrTheMutantPasses) {
  Random random{Stream(1)};
  const Ranker ranker(draw({1, 0.4, 1, 1, 0}, random), 0.7);
  for (const std::vector<std::size_t>& ranking : ranker.rank(draw({0.5, 0, 1, 0, 1}, random), 9))
    EXPECT_THAT(ranking, ElementsAre(3, 0));
}

TEST(PickInputs, TakesAFewOfThoseThatEachMutantFails) {
  std::vector<std::vector<double>> mutants(2, std::vector<double>(200, 0.95));
  std::fill_n(mutants[0].begin(), 20, 0.05);
  std::fill_n(mutants[1].begin() + 20, 20, 0.05);
  const std::vector<Pick> picks = picks_for(std::vector<double>(200, 0.95), mutants, 1);
  EXPECT_THAT(picks.size(), testing::AllOf(testing::Ge(6), testing::Le(16)));
  for (const Pick& pick : picks) EXPECT_EQ(pick.candidate / 20, pick.mutant);
}

TEST(PickInputs, IsNotSatisfiedByInputsThatOnlyLookGood) {
  // In so large a pool, a dozen inputs would seem to kill a retrained original.
  const std::vector<double> chances(5000, 0.7);
  EXPECT_EQ(picks_for(chances, {chances}, 1).size(), 50U);
}

TEST(PickInputs, NeverRepeatsAnInputOrPassesItsLimit) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Random random{Stream(seed)};
    std::vector<std::vector<double>> mutants(3, std::vector<double>(30));
    for (std::vector<double>& chances : mutants)
      std::ranges::generate(chances, [&] { return random.between(0.6, 1); });
    const std::size_t most = random.below(20);
    const std::vector<Pick> picks = picks_for(std::vector<double>(30, 0.9), mutants, seed, most);
    std::set<std::size_t> distinct;
    for (const Pick& pick : picks) distinct.insert(pick.candidate);
    RC_ASSERT(distinct.size() == picks.size());
    RC_ASSERT(picks.size() <= most);
  }));
}

TEST(PickInputs, DoesNotRestOnOneInputWhereNothingVaries) {
  const std::vector<double> sums(instances);
  const Record original{sums, Grades(instances, {1, 1, 1})};
  const Record mutant{sums, Grades(instances, {0, 0, 0}), {{{0, 1, 2}, {0, 1, 2}, {0, 1, 2}}}};
  EXPECT_EQ(pick_inputs(original, {&mutant, 1}, {1.6, 9, 1}).size(), 2U);
}

}  // namespace deepassay::improve
