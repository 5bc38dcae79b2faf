#include "stats/kill.hpp"

#include <rapidcheck.h>

#include <cmath>

#include "core/random.hpp"
#include "stats/describe.hpp"
#include "stats/power.hpp"
#include "support/files.hpp"

namespace deepassay::stats {
namespace {

using Values = std::vector<double>;

Values normal_sample(Random& random, std::size_t size, double centre) {
  Values values(size);
  for (double& value : values) value = centre + random.normal();
  return values;
}

}  // namespace

TEST(Kill, FollowsAWorkedExample) {
  // Both variances are 1 and the means are 2 apart, so d = 2 and z = 2 sqrt(3 / 2).
  const KillOutcome verdict = judge(Values{4, 5, 6}, Values{2, 3, 4}, {});
  EXPECT_DOUBLE_EQ(verdict.effect_size, 2);
  EXPECT_NEAR(verdict.p, 0.0143058784, 1e-9);
  EXPECT_TRUE(verdict.killed);
}

TEST(Kill, WilcoxonFollowsAWorkedExample) {
  // Differences 1, -2, 3, 4 and a zero: T = 2 of k = 4, so z = -3 / sqrt(7.5).
  const KillOutcome verdict =
      judge(Values{1, 0, 3, 4, 9}, Values{0, 2, 0, 0, 9}, {.test = stats::Test::wilcoxon});
  EXPECT_NEAR(verdict.p, 0.2733216783, 1e-9);
}

TEST(Kill, ABetterMutantIsAHintUnlessTheTestIsTwoSided) {
  const Values low{2, 3, 4};
  const Values high{4, 5, 6};
  EXPECT_FALSE(judge(low, high, {}).killed);
  EXPECT_TRUE(judge(low, high, {}).better);
  EXPECT_TRUE(judge(low, high, {.lower_is_better = true}).killed);
  EXPECT_TRUE(judge(low, high, {.conventions = {.two_sided_kill = true}}).killed);
}

TEST(Kill, ConstantAndDivergedSamplesHaveDefinedVerdicts) {
  EXPECT_EQ(judge(Values{0.1, 0.1, 0.1}, Values{0.1, 0.1}, {}).p, 1);
  EXPECT_EQ(judge(Values{0.3, 0.3, 0.3}, Values{0.1, 0.1, 0.1}, {}).effect_size, HUGE_VAL);
  const KillOutcome diverged = judge(Values{1, 2}, Values{1, HUGE_VAL}, {});
  EXPECT_TRUE(diverged.killed && diverged.diverged);
}

TEST(Kill, RefusesWhatItCannotJudge) {
  EXPECT_THAT(input_error([] { judge(Values{1}, Values{1, 2}, {}); }),
              HasSubstr("at least 2 instances"));
  EXPECT_THAT(input_error([] { judge(Values{1, NAN}, Values{1, 2}, {}); }),
              HasSubstr("not finite"));
  EXPECT_THAT(
      input_error([] { judge(Values{1, 2, 3}, Values{1, 2}, {.test = stats::Test::wilcoxon}); }),
      HasSubstr("pairs"));
}

TEST(Kill, SwappingTheSamplesOnlyTurnsTheDirection) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, bool paired) {
    Random random{Stream(seed)};
    const Values one = normal_sample(random, 12, 0);
    const Values other = normal_sample(random, 12, 2 * random.uniform());
    const KillRule rule{.test = paired ? stats::Test::wilcoxon : stats::Test::glm};
    RC_ASSERT(judge(one, other, rule).p == judge(other, one, rule).p);
    RC_ASSERT(judge(one, other, rule).effect_size == -judge(other, one, rule).effect_size);
    RC_ASSERT(judge(one, other, rule).killed == judge(other, one, rule).better);
  }));
}

TEST(Power, IsTheShareOfSimulatedTTestsThatReject) {
  constexpr double critical_t_at_38_degrees = 2.024394;
  Random random(Stream(1));
  double rejected = 0;
  for (int i = 0; i < 4000; ++i) {
    const double d =
        judge(normal_sample(random, 20, 0.7), normal_sample(random, 20, 0), {}).effect_size;
    if (std::abs(d) * std::sqrt(10) > critical_t_at_38_degrees) ++rejected;
  }
  EXPECT_NEAR(power(0.7, 20), rejected / 4000, 0.025);
  EXPECT_NEAR(power(0, 20), 0.05, 1e-12);
  EXPECT_EQ(power(-HUGE_VAL, 20), 1);
}

TEST(Describe, RoundsTheBinaryValueWithTiesToEven) {
  EXPECT_EQ(round_decimals(3.125, 2), 3.12);
  EXPECT_EQ(round_decimals(9.375, 2), 9.38);
  EXPECT_EQ(round_decimals(2.675, 2), 2.67);
  EXPECT_EQ(quantile({4, 1, 2, 3}, 0.25), 1.75);
}

}  // namespace deepassay::stats
