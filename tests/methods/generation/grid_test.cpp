#include "methods/generation/grid.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "support/files.hpp"

namespace deepassay::generation {

TEST(Grid, ThePublishedCellsHoldThePublishedValues) {
  const auto range = [](const Scale& scale, int cell) {
    return std::pair(scale.range_of(cell).low, scale.range_of(cell).high);
  };
  EXPECT_EQ(range({0, 33, 25, true, true}, 21), std::pair(29.0, 30.0));
  EXPECT_EQ(range({-169, 175, 25, true, true}, 5), std::pair(-97.0, -84.0));
  EXPECT_EQ(range({-169, 175, 25, true, true}, 11), std::pair(-11.0, 2.0));
  EXPECT_EQ(range({0, 440, 25, true, true}, 12), std::pair(220.0, 238.0));
  EXPECT_EQ(range({2, 204, 25, true, true}, 24), std::pair(204.0, 204.0));
  EXPECT_EQ(range({2, 204, 25}, 24), std::pair(196.0, 204.0));
}

RC_GTEST_PROP(FeatureGrid, EveryValueLiesInTheRangeOfItsCell,
              (std::int8_t low, std::uint8_t span, bool published)) {
  const Scale scale{low + 0.0, low + span + 0.0, span == 0 ? 1 : *rc::gen::inRange(2, 40), true,
                    published};
  const FeatureGrid grid{{scale, Scale{}}};
  for (int value = low - 3; value <= low + span + 3; ++value) {
    const int cell = scale.cell_of(value);
    const bool is_inside = value >= low && value <= low + span;
    RC_ASSERT(is_inside == (cell >= 0 && cell < scale.cells));
    RC_ASSERT(is_inside == grid.cell_of({value + 0.0, 0}).has_value());
    RC_ASSERT((grid.to_target({value + 0.0, 0}, {0, 0}).gap == 0) == (cell == 0));
    if (is_inside)
      RC_ASSERT(scale.range_of(cell).low <= value && value <= scale.range_of(cell).high);
  }
}

TEST(Grid, NoCategoryIsNextToAnother) {
  const FeatureGrid grid{{Scale{.high = 4, .cells = 5, .is_category = true}, Scale{0, 4, 5}}};
  EXPECT_EQ(grid.to_target({2, 1}, {2, 2}).cells, 1);
  EXPECT_GT(grid.to_target({1, 2}, {2, 2}).cells, 1);
  EXPECT_GT(grid.to_target({2, std::nan("")}, {2, 2}).cells, 1);
}

TEST(Grid, OnlyASurelyHighRateIsHighlighted) {
  const CellCount nine_of_ten{10, 9};
  EXPECT_NEAR(nine_of_ten.interval().low, 0.5958499732047615, 1e-12);  // SciPy's
  EXPECT_NEAR(nine_of_ten.interval().high, 0.9821237869049271, 1e-12);
  EXPECT_EQ(nine_of_ten.shade(), Shade::dark);
  EXPECT_FALSE(nine_of_ten.is_highlighted());
  EXPECT_TRUE((CellCount{20, 18}.is_highlighted()));
  EXPECT_EQ((CellCount{10, 8}.shade()), Shade::grey);
}

TEST(Grid, TargetsAreThinCellsOfEachShade) {
  FeatureMap map{FeatureGrid{{Scale{0, 4, 5}, Scale{0, 4, 5}}}};
  map.reached = {{{0, 0}, {100, 90}}, {{0, 1}, {1, 1}}, {{1, 0}, {100, 5}}, {{1, 1}, {2, 1}}};
  map.add({std::nan(""), 1}, true);
  EXPECT_EQ(map.outside.failures, 1U);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(
        draw_targets(map, Stream(seed)),
        ElementsAre(MapCell{0, 1}, MapCell{1, 1},
                    testing::AnyOf(MapCell{0, 2}, MapCell{1, 2}, MapCell{2, 0}, MapCell{2, 1})));
  }
}

}  // namespace deepassay::generation
