#include "stats/diversity.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "core/random.hpp"
#include "stats/redundancy.hpp"
#include "support/files.hpp"

namespace deepassay::stats {
namespace {

/// Input i is shifted by i x `shift`.
InputSamples draw_samples(std::size_t instances, double shift, bool binary, Random& random) {
  std::vector outcomes(instances, std::vector<double>(30));
  for (std::vector<double>& row : outcomes) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = random.normal() + (shift * static_cast<double>(i));
      if (binary) row[i] = row[i] > 1 ? 1 : 0;
    }
  }
  return InputSamples(outcomes);
}

/// As Benjamini and Hochberg state it.
DVector discoveries(const std::vector<double>& p_values) {
  std::vector<double> sorted = p_values;
  std::ranges::sort(sorted);
  double limit = -1;
  for (std::size_t rank = 1; rank <= sorted.size(); ++rank) {
    if (sorted[rank - 1] <= 0.05 * static_cast<double>(rank) / static_cast<double>(sorted.size()))
      limit = sorted[rank - 1];
  }
  DVector bits;
  for (const double p : p_values) bits.push_back(p <= limit);
  return bits;
}

}  // namespace

RC_GTEST_PROP(Diversity, BitsAreTheKillTestOfEachInput, (std::uint64_t seed, bool binary)) {
  Random random{Stream(seed)};
  const auto instances = *rc::gen::element<std::size_t>(2, 5, 20);
  const InputSamples original = draw_samples(instances, 0, binary, random);
  const InputSamples mutant =
      draw_samples(instances, *rc::gen::element(0.0, 0.03, 0.2), binary, random);
  KillRule rule{*rc::gen::element(stats::Test::glm, stats::Test::student, stats::Test::wilcoxon)};
  const DVectors vectors = d_vectors(original, mutant, rule);
  rule.conventions.two_sided_kill = true;
  DVector expected;
  std::vector<double> p_values;
  for (std::size_t i = 0; i < original.inputs(); ++i) {
    expected.push_back(judge(original.on_input(i), mutant.on_input(i), rule).killed);
    p_values.push_back(judge(original.on_input(i), mutant.on_input(i), {stats::Test::student}).p);
  }
  RC_ASSERT(vectors.published == expected);
  RC_ASSERT(vectors.corrected == discoveries(p_values));
}

TEST(Diversity, AnOutcomeThatIsNotFiniteSetsItsBit) {
  const InputSamples original({{1, 1, 0.1}, {1, 0, 0.1}, {1, 1, 0.1}});
  const InputSamples mutant({{NAN, 1, 0.1}, {1, INFINITY, 0.1}, {1, 1, 0.1}});
  EXPECT_EQ(d_vectors(original, mutant, {}).published, DVector({true, true, false}));
  EXPECT_EQ(d_vectors(original, mutant, {}).corrected, DVector({true, true, false}));
}

TEST(Diversity, TellingInputsSeparateMutantsFromEachOther) {
  // Input 0 tells all three from the original, but inputs 1 and 2 tell all four apart.
  const DVector first{true, true, false, false};
  const DVector second{true, true, true, false};
  const DVector third{true, false, true, false};
  const std::vector vectors{&first, &second, &third};
  const std::vector<TellingInput> inputs = most_telling_inputs(vectors, 10);
  ASSERT_EQ(inputs.size(), 2U);
  EXPECT_EQ(std::tuple(inputs[0].input, inputs[0].mutants, inputs[0].groups),
            std::tuple(1U, 2U, 2U));
  EXPECT_EQ(std::tuple(inputs[1].input, inputs[1].groups), std::tuple(2U, 4U));
  EXPECT_EQ(d_score(std::vector{&first, &first}), 2.0 / 3);
  EXPECT_EQ(to_hex({true, false, true, true, false, false, false, false, true}), "b080");
}

RC_GTEST_PROP(Diversity, VectorsSurviveHexadecimal, (const std::vector<bool>& bits)) {
  RC_ASSERT(from_hex(to_hex(bits), bits.size()) == bits);
}

TEST(Redundancy, NeedsTwentyFiveInputsAndNoneAgainst) {
  EXPECT_NEAR(wilson_interval(7, 20).low, 0.202260040056761, 1e-12);  // SciPy's
  const auto killed_on = [](std::size_t first, std::size_t end) {
    std::vector<std::uint16_t> counts(50, 1);
    std::fill(&counts[first], &counts[end], 18);
    return InputKills(counts, 20);
  };
  EXPECT_TRUE(killed_on(0, 5).makes_redundant(killed_on(0, 30)));
  EXPECT_FALSE(killed_on(0, 6).makes_redundant(killed_on(0, 30)));
  EXPECT_FALSE(killed_on(0, 1).makes_redundant(killed_on(1, 49)));
  EXPECT_DOUBLE_EQ(killed_on(0, 25).triviality(), 19.0 / 40);
}

}  // namespace deepassay::stats
