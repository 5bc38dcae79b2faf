#include "methods/localization/result.hpp"
#include "support/files.hpp"

namespace deepassay::localization {
namespace {

LocalizationResult with_confusions() {
  LocalizationResult result;
  result.settings.shared.set = "test";
  result.model.classes = {"cat", "dog", "fox"};
  result.asked.failing = 9;
  result.related = {{.focus = {2, 1}, .failing = 7},
                    {.focus = {0, 1}, .failing = 2},
                    {.focus = {2}, .failing = 7}};
  return result;
}

}  // namespace

TEST(LocalizationHeadline, NamesTheMostFrequentConfusion) {
  EXPECT_EQ(with_confusions().headline(),
            "The most frequent error: class fox is taken for dog on 7 inputs");
}

TEST(LocalizationHeadline, ARegressionNamesItsThreshold) {
  LocalizationResult result;
  result.settings.threshold = 0.25;
  result.asked.failing = 1;
  EXPECT_EQ(result.headline(), "The model errs by more than 0.2500 on 1 input");
}

}  // namespace deepassay::localization
