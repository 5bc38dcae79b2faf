#include <cmath>

#include "core/random.hpp"
#include "stats/slices/search.hpp"
#include "support/files.hpp"

namespace deepassay::stats {
namespace {

using Columns = std::vector<std::vector<double>>;

/// The label has `classes` values, and the other four features are uniform from 0 to 1.
Columns random_columns(std::size_t rows, std::size_t classes, Random& random) {
  Columns columns(5, std::vector<double>(rows));
  for (std::size_t row = 0; row < rows; ++row) {
    columns[0][row] = static_cast<double>(random.below(classes));
    for (std::size_t i = 1; i < columns.size(); ++i) columns[i][row] = random.uniform();
  }
  return columns;
}

SliceProblem problem_of(const Columns& columns, const std::function<bool(std::size_t)>& fails) {
  SliceProblem problem{.features = {bin_categories(columns[0])}};
  for (std::size_t i = 1; i < columns.size(); ++i)
    problem.features.push_back(bin_numbers(columns[i]));
  for (std::size_t row = 0; row < columns[0].size(); ++row)
    problem.fails.push_back(fails(row) ? 1 : 0);
  return problem;
}

/// Gives each failure the wrong class that `wrong` returns.
void add_answers(SliceProblem& problem, const Columns& columns,
                 const std::function<std::size_t(std::size_t)>& wrong) {
  for (std::size_t row = 0; row < problem.fails.size(); ++row) {
    const auto label = static_cast<std::uint16_t>(columns[0][row]);
    problem.answers.push_back(
        {label, problem.fails[row] > 0 ? static_cast<std::uint16_t>(wrong(label)) : label});
  }
}

double overlap(const SliceProblem& problem, const WeakSlice& slice,
               const std::function<bool(std::size_t)>& is_planted) {
  double both = 0;
  double either = 0;
  for (std::size_t row = 0; row < problem.fails.size(); ++row) {
    both += slice.holds(problem, row) && is_planted(row) ? 1 : 0;
    either += slice.holds(problem, row) || is_planted(row) ? 1 : 0;
  }
  return both / either;
}

}  // namespace

TEST(SliceContrast, FishersTestAgreesWithSciPy) {
  // These are scipy.stats.hypergeom.logsf of the same tables.
  EXPECT_NEAR((Contrast{{10, 9}, {1000, 100}}.log_p()), -18.132312696027814, 1e-8);
  EXPECT_NEAR((Contrast{{200, 40}, {1800, 90}}.log_p()), -25.861546994156132, 1e-8);
  EXPECT_NEAR((Contrast{{10000, 5000}, {990000, 40000}}.log_p()), -9060.566297858853, 1e-5);
  EXPECT_NEAR((Contrast{{5, 5}, {20, 0}}.log_p()), -10.88049701944499, 1e-8);
}

TEST(SliceBins, EveryValueLiesBetweenTheEdgesOfItsBin) {
  Random random{Stream(1)};
  for (const double scale : {1e-9, 1.0, 1e12}) {
    std::vector<double> values(3000, std::nan(""));
    for (std::size_t i = 1; i < values.size(); ++i)
      values[i] = i % 3 == 0 ? 0 : scale * random.normal();
    const BinnedFeature binned = bin_numbers(values);
    ASSERT_EQ(binned.edges.size() + 1, binned.count);
    EXPECT_GT(binned.count, 80U);
    EXPECT_EQ(binned.bins[0], binned.count);
    for (std::size_t i = 1; i < values.size(); ++i) {
      const std::size_t bin = binned.bins[i];
      EXPECT_TRUE(bin == 0 || values[i] >= binned.edges[bin - 1]);
      EXPECT_TRUE(bin + 1 == binned.count || values[i] < binned.edges[bin]);
    }
  }
}

TEST(SliceBins, EdgesAreRoundNumbers) {
  EXPECT_THAT(bin_numbers(std::vector{0.2731, 0.3094, 7.0, 1234.5}).edges,
              ElementsAre(0.3, 5, 1000));
}

TEST(WeakSlices, FailuresAtRandomRarelyGiveASlice) {
  Random random{Stream(2)};
  int alarms = 0;
  for (std::size_t run = 0; run < 200; ++run) {
    const std::size_t classes = 2 + (run % 4);
    const Columns columns = random_columns(600, classes, random);
    SliceProblem problem = problem_of(columns, [&](std::size_t) { return random.uniform() < 0.2; });
    if (classes > 2) {
      add_answers(problem, columns, [&](std::size_t label) {
        return (label + 1 + random.below(classes - 1)) % classes;
      });
    }
    alarms += find_weak_slices(problem).empty() ? 0 : 1;
  }
  EXPECT_LE(alarms, 10);
}

TEST(WeakSlices, TwoPlantedOnesAreFoundOnceEachWhateverTheWorkers) {
  Random random{Stream(3)};
  for (int run = 0; run < 10; ++run) {
    const Columns columns = random_columns(8000, 2, random);
    const double start = random.between(0, 0.9);
    const auto in_range = [&](std::size_t row) {
      return columns[1][row] >= start && columns[1][row] < start + 0.1;
    };
    const auto in_pair = [&](std::size_t row) {
      return columns[2][row] > 0.8 && columns[3][row] < 0.2;
    };
    SliceProblem problem = problem_of(columns, [&](std::size_t row) {
      return random.uniform() < (in_range(row) || in_pair(row) ? 0.4 : 0.05);
    });
    const std::vector<WeakSlice> slices = find_weak_slices(problem);
    ASSERT_EQ(slices.size(), 2U);
    EXPECT_GT(overlap(problem, slices[0], in_range), 0.8);
    EXPECT_GT(overlap(problem, slices[1], in_pair), 0.7);
    problem.workers = 3;
    EXPECT_EQ(find_weak_slices(problem).at(1).excess, slices[1].excess);
  }
}

TEST(WeakSlices, ASecondOneDoesNotSteerClearOfTheFirst) {
  Random random{Stream(9)};
  const Columns columns = random_columns(20'000, 2, random);
  const std::vector<WeakSlice> slices = find_weak_slices(problem_of(columns, [&](std::size_t row) {
    return random.uniform() < (columns[1][row] < 0.25 || columns[2][row] < 0.15 ? 0.5 : 0.02);
  }));
  ASSERT_EQ(slices.size(), 2U);
  EXPECT_EQ(slices[1].ranges.size(), 1U);
}

TEST(WeakSlices, TheLabelIsNamedOnlyWhereTheOtherLabelIsHealthy) {
  Random random{Stream(4)};
  Columns columns = random_columns(20'000, 2, random);
  const auto is_planted = [&](std::size_t row) {
    return columns[0][row] == 1 && columns[2][row] > 0.85;
  };
  const SliceProblem planted = problem_of(
      columns, [&](std::size_t row) { return random.uniform() < (is_planted(row) ? 0.4 : 0.05); });
  EXPECT_GT(overlap(planted, find_weak_slices(planted).at(0), is_planted), 0.9);

  // The best possible model of a label that follows a feature four times in five has no weak spot.
  const auto says_one = [&](std::size_t row) { return columns[1][row] > 0.5; };
  for (std::size_t row = 0; row < columns[0].size(); ++row)
    columns[0][row] = says_one(row) == (random.uniform() < 0.8) ? 1 : 0;
  EXPECT_TRUE(find_weak_slices(problem_of(columns, [&](std::size_t row) {
                return says_one(row) != (columns[0][row] == 1);
              })).empty());
}

TEST(WeakSlices, AConfusionIsFoundWhereNoClassFailsMoreOften) {
  Random random{Stream(5)};
  const Columns columns = random_columns(5000, 10, random);
  SliceProblem problem = problem_of(columns, [&](std::size_t) { return random.uniform() < 0.1; });
  add_answers(problem, columns, [&](std::size_t label) {
    return label == 4 ? 9 : (label + 1 + random.below(9)) % 10;
  });
  const std::vector<WeakSlice> slices = find_weak_slices(problem);
  ASSERT_EQ(slices.size(), 1U);
  EXPECT_EQ(slices[0].confusion, (std::array<std::uint16_t, 2>{4, 9}));
}

TEST(WeakSlices, AWeakClassIsNotListedAgainByItsConfusions) {
  Random random{Stream(8)};
  const Columns columns = random_columns(20'000, 10, random);
  SliceProblem problem = problem_of(columns, [&](std::size_t row) {
    return random.uniform() < (columns[0][row] == 4 ? 0.5 : 0.05);
  });
  add_answers(problem, columns,
              [&](std::size_t label) { return (label + 1 + random.below(9)) % 10; });
  EXPECT_EQ(find_weak_slices(problem).size(), 1U);
}

TEST(WeakSlices, NeighboursThatFailTogetherAreNoSliceOfTime) {
  Random random{Stream(6)};
  std::array<int, 2> alarms{};
  int found = 0;
  for (int run = 0; run < 40; ++run) {
    Columns columns = random_columns(3000, 1, random);
    for (std::size_t row = 0; row < 3000; ++row) columns[1][row] = static_cast<double>(row);
    double error = 0;
    const auto next_error = [&] { return error = (0.8 * error) + (0.6 * random.normal()); };
    SliceProblem problem = problem_of(columns, [&](std::size_t) { return next_error() > 1.28; });
    alarms[0] += find_weak_slices(problem).empty() ? 0 : 1;
    problem.is_sequence = true;
    alarms[1] += find_weak_slices(problem).empty() ? 0 : 1;
    problem = problem_of(columns,
                         [&](std::size_t row) { return next_error() > (row >= 2500 ? 0 : 1.28); });
    problem.is_sequence = true;
    found += find_weak_slices(problem).empty() ? 0 : 1;
  }
  EXPECT_GT(alarms[0], 10);
  EXPECT_LE(alarms[1], 2);
  EXPECT_GE(found, 36);
}

TEST(WeakSlices, AModelThatNeverOrAlwaysFailsHasNone) {
  Random random{Stream(7)};
  for (const std::size_t rows : {1U, 300U}) {
    const Columns columns = random_columns(rows, 3, random);
    for (const bool fails : {false, true})
      EXPECT_TRUE(
          find_weak_slices(problem_of(columns, [&](std::size_t) { return fails; })).empty());
  }
}

}  // namespace deepassay::stats
