#include <sstream>

#include "report/axis.hpp"
#include "report/progress.hpp"
#include "support/files.hpp"

namespace deepassay::report {
namespace {

std::string shown(bool terminal) {
  std::ostringstream out;
  ProgressDisplay display(out, terminal);
  for (const Progress& progress : std::vector<Progress>{{"mutants", 0, 8, 0, 0},
                                                        {"mutants", 1, 8, 0.125, 1},
                                                        {"mutants", 2, 8, 0.25, 30},
                                                        {"mutants", 8, 8, 1, 90},
                                                        {"mutants", 8, 8, 1, 90}}) {
    display.show(progress);
  }
  return out.str();
}

}  // namespace

TEST(Progress, IsAFewPlainLinesInALog) {
  EXPECT_EQ(shown(false),
            "mutants: 0/8 instances, running for 0.0 s\n"
            "mutants: 2/8 instances, about 1 min 30 s left\n"
            "mutants: 8/8 instances, done in 1 min 30 s\n");
}

TEST(Progress, IsOneRedrawnBarOnATerminal) {
  EXPECT_THAT(shown(true),
              HasSubstr("\rmutants [#####               ] 2/8 instances, about 1 min 30 s left"));
  EXPECT_EQ(std::ranges::count(shown(true), '\n'), 1);
}

TEST(Axis, PlacesRoundTicksInsideItsRange) {
  Names labels;
  for (const Axis::Tick& tick : Axis(0.101, 0.93, 0, 100).ticks()) labels.push_back(tick.label);
  EXPECT_THAT(labels, ElementsAre("0.2", "0.4", "0.6", "0.8"));
  EXPECT_EQ(Axis(3, 3, 0, 100).pixel(3), 50);
}

}  // namespace deepassay::report
