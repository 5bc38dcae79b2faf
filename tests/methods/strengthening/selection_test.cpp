#include "methods/strengthening/selection.hpp"

#include <rapidcheck.h>

#include <set>

#include "core/random.hpp"
#include "support/files.hpp"

namespace deepassay::strengthening {
namespace {

using InputScores = std::vector<std::vector<double>>;

constexpr std::size_t instances = 20;

/// Each instance passes each input with its probability.
InputScores draw(const std::vector<double>& probabilities, Random& random) {
  InputScores scores(instances);
  for (std::vector<double>& instance : scores) {
    for (const double probability : probabilities)
      instance.push_back(random.uniform() < probability ? 1 : 0);
  }
  return scores;
}

/// With sums on the base set that vary, and do not tell the models apart.
ModelScores record_of(InputScores scores) {
  ModelScores record{.scores = std::move(scores)};
  for (std::size_t i = 0; i < instances; ++i) record.sums.push_back(static_cast<double>(i % 5));
  return record;
}

std::vector<PickedInput> picks_for(const std::vector<double>& original,
                                   const std::vector<std::vector<double>>& mutants,
                                   std::uint64_t seed, std::size_t most = 1000) {
  Random random{Stream(seed)};
  const ModelScores own = record_of(draw(original, random));
  const InputRanker ranker(own.scores, 0.7);
  std::vector<ModelScores> records;
  for (const std::vector<double>& probabilities : mutants) {
    ModelScores& record = records.emplace_back(record_of(draw(probabilities, random)));
    record.rankings = ranker.rank(record.scores, 50);
  }
  return pick_inputs(own, records, {2, most, 1});
}

}  // namespace

TEST(InputRanker, LeavesOutWhatTheOriginalsFailOrTheMutantPasses) {
  Random random{Stream(1)};
  const InputRanker ranker(draw({1, 0.4, 1, 1, 0}, random), 0.7);
  for (const std::vector<std::size_t>& ranking : ranker.rank(draw({0.5, 0, 1, 0, 1}, random), 9))
    EXPECT_THAT(ranking, ElementsAre(3, 0));
}

TEST(PickInputs, TakesAFewOfThoseThatEachMutantFails) {
  std::vector<std::vector<double>> mutants(2, std::vector<double>(200, 0.95));
  std::fill_n(mutants[0].begin(), 20, 0.05);
  std::fill_n(mutants[1].begin() + 20, 20, 0.05);
  const std::vector<PickedInput> picks = picks_for(std::vector<double>(200, 0.95), mutants, 1);
  EXPECT_THAT(picks.size(), testing::AllOf(testing::Ge(6), testing::Le(16)));
  for (const PickedInput& pick : picks) EXPECT_EQ(pick.candidate / 20, pick.mutant);
}

TEST(PickInputs, IsNotSatisfiedByInputsThatOnlyLookGood) {
  // In so large a pool, a dozen inputs would seem to kill a retrained original.
  const std::vector<double> probabilities(5000, 0.7);
  EXPECT_EQ(picks_for(probabilities, {probabilities}, 1).size(), 50U);
}

TEST(PickInputs, NeverRepeatsAnInputOrPassesItsLimit) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Random random{Stream(seed)};
    std::vector<std::vector<double>> mutants(3, std::vector<double>(30));
    for (std::vector<double>& probabilities : mutants)
      std::ranges::generate(probabilities, [&] { return random.between(0.6, 1); });
    const std::size_t most = random.below(20);
    const std::vector<PickedInput> picks =
        picks_for(std::vector<double>(30, 0.9), mutants, seed, most);
    std::set<std::size_t> distinct;
    for (const PickedInput& pick : picks) distinct.insert(pick.candidate);
    RC_ASSERT(distinct.size() == picks.size());
    RC_ASSERT(picks.size() <= most);
  }));
}

TEST(PickInputs, DoesNotRestOnOneInputWhereNothingVaries) {
  const std::vector<double> sums(instances);
  const ModelScores original{sums, InputScores(instances, {1, 1, 1})};
  const ModelScores mutant{
      sums, InputScores(instances, {0, 0, 0}), {{{0, 1, 2}, {0, 1, 2}, {0, 1, 2}}}};
  EXPECT_EQ(pick_inputs(original, {&mutant, 1}, {1.6, 9, 1}).size(), 2U);
}

}  // namespace deepassay::strengthening
