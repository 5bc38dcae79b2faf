#include <cmath>

#include "methods/metamorphic/curve_file.hpp"
#include "stats/distributions.hpp"
#include "stats/variants.hpp"
#include "support/files.hpp"

namespace deepassay::metamorphic {
namespace {

/// Six variants of three seeds, whose last is worse by this factor.
CurveFamily noisy_family(std::uint64_t number, double handicap, double noise = 0.1) {
  Random random{Stream(number)};
  CurveFamily family;
  for (int run = 0; run < 18; ++run) {
    const double level = std::exp(noise * random.normal()) * (run >= 15 ? handicap : 1);
    family.runs.push_back({std::to_string(run / 3),
                           std::to_string(run % 3),
                           {{1, 2 * level}, {2, level}, {3, level}}});
  }
  return family;
}

Json judged(const std::string& text) {
  const Scratch folder;
  return write_json(judge_curve_file(folder.write("curves.csv", text), {}).checks);
}

}  // namespace

// scipy.stats.permutation_test with the F statistic and all 1,680 ways; scipy.stats.f.sf.
TEST(Curves, TheTestsAgreeWithScipy) {
  EXPECT_NEAR(stats::permutation_p({{1, 2.5, 3}, {2, 4.25, 5}, {4, 6, 7.5}}, 100'000, Stream(0)),
              0.06785, 0.004);
  EXPECT_NEAR(stats::fisher_upper_tail(4, 5, 7), 0.049181152985789546, 1e-12);
}

TEST(Curves, SeedsAloneRaiseFewAlarms) {
  int alarms = 0;
  for (std::uint64_t number = 0; number < 100; ++number)
    alarms += judge_curves(noisy_family(number, 1), nullptr, {}, 0.01).verdict == CheckVerdict::fail
                  ? 1
                  : 0;
  EXPECT_LE(alarms, 3);
}

TEST(Curves, AnAsymmetryFarBelowTheThresholdIsFound) {
  const CurveFamily family = noisy_family(0, 2);
  const CheckAnswer answer = judge_curves(family, nullptr, {}, 0.01);
  EXPECT_EQ(answer.verdict, CheckVerdict::fail);
  EXPECT_THAT(answer.reason, HasSubstr("The late loss of '5' is"));
  EXPECT_EQ(judge_curves(family, nullptr, {.rule = CurveCriteria::Rule::sigma_max}, 0.01).verdict,
            CheckVerdict::pass);
}

TEST(Curves, TooFewRunsToConvictDoNotAcquit) {
  CurveFamily family = noisy_family(0, 1000);
  family.runs.erase(family.runs.begin(), family.runs.begin() + 12);
  EXPECT_EQ(judge_curves(family, nullptr, {}, 0.01).verdict, CheckVerdict::inconclusive);

  family = noisy_family(0, 1);
  family.runs[4].held_out[3] = NAN;
  const CheckAnswer answer = judge_curves(family, nullptr, {}, 0.01);
  EXPECT_EQ(answer.verdict, CheckVerdict::inconclusive);
  EXPECT_THAT(answer.reason, HasSubstr("Runs of '1' diverged"));
}

TEST(Curves, AWiderSpreadThanTheTrustedVersionsFails) {
  const CurveFamily trusted = noisy_family(1, 1, 0.02);
  const CheckAnswer wider = judge_curves(noisy_family(2, 1, 0.5), &trusted, {}, 0.01);
  EXPECT_TRUE(wider.evidence.spread.value_or(CurveSpread()).trusted.value_or(CurveTest()).fails);
  EXPECT_EQ(judge_curves(noisy_family(2, 1, 0.02), &trusted, {}, 0.01).verdict, CheckVerdict::pass);
}

TEST(Curves, LongAndWideFilesGiveTheSame) {
  const Json expected = judged("variant,step,loss\na,1,1.5\na,2,1\nb,1,21.5\nb,2,3\n");
  EXPECT_NEAR(expected[0]["sigma_max"], 20 / std::sqrt(2), 1e-12);
  EXPECT_EQ(expected[0]["verdict"], "fail");
  EXPECT_EQ(judged("epoch,a,b\n2,1,3\n1,1.5,21.5\n"), expected);
  EXPECT_EQ(
      judged(
          "\xEF\xBB\xBFVariant;Step;val_loss\r\na;1;1,5\r\na;2;1\r\nb;1;21,5\r\nb;2;3\r\nb;3;\r\n"),
      expected);
}

TEST(Curves, AnAbortedRunCountsAsInfinite) {
  EXPECT_EQ(judged("step,a,b\n1,1,1\n2,1,nan\n")[0]["sigma_max"], "inf");
  EXPECT_EQ(judged("variant,step,loss\na,1,1\na,2,1\nb,1,nan\n")[0]["verdict"], "fail");
}

TEST(Curves, WhatIsWrittenIsReadBack) {
  CurveFamily family = noisy_family(3, 1);
  family.relation = "one, \"two\"";
  const Scratch folder;
  const std::vector<CurveFamily> read =
      read_curves(folder.write("curves.csv", curves_csv({{family.relation, family}})));
  ASSERT_EQ(read.size(), 1);
  EXPECT_EQ(read[0].relation, family.relation);
  EXPECT_EQ(write_json(curves_of_runs(read[0])), write_json(curves_of_runs(family)));
}

TEST(Curves, BadFilesNameTheCause) {
  const auto error = [](const std::string& text) { return input_error([&] { judged(text); }); };
  EXPECT_THAT(error("Wall time,Step,Value\n1e9,1,2\n"), HasSubstr("'Wall time' does not seem"));
  EXPECT_THAT(error("variant,loss\na,1\n"), HasSubstr("needs a header"));
  EXPECT_THAT(error("variant,step,loss\na,1,1\na,1,2\n"),
              HasSubstr("line 3: 'a' has a second loss at step 1"));
  EXPECT_THAT(error("variant,step,loss\na,1,low\n"), HasSubstr("'low', not a number"));
  EXPECT_EQ(judged("variant,step,loss\na,1,1\nb,2,1\n")[0]["verdict"], "inconclusive");
}

}  // namespace deepassay::metamorphic
