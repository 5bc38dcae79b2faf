#include "project/sets/overlap.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/random.hpp"
#include "data/derived_sets.hpp"
#include "data/view.hpp"

namespace deepassay {
namespace {

using Row = std::vector<float>;
using Draw = std::function<Row(Random&)>;

/// The last number of each drawn row is its label.
Dataset sample(std::size_t rows, std::uint64_t seed, const Draw& draw) {
  Random random{Stream(seed)};
  std::vector<float> values;
  std::vector<float> labels;
  for (std::size_t i = 0; i < rows; ++i) {
    const Row row = draw(random);
    values.insert(values.end(), row.begin(), row.end() - 1);
    labels.push_back(row.back());
  }
  const Shape shape{std::ssize(labels), std::ssize(values) / std::ssize(labels)};
  return {{Input{Array(shape, values)}}, labels};
}

Row measured(Random& random) {
  return {random.normal(), random.normal(), random.normal(), static_cast<float>(random.below(2))};
}

/// Columns of skewed categories. With `noise`, that fraction of the labels is random.
Draw categorical(std::size_t columns, double levels, double noise) {
  return [=](Random& random) {
    Row row(columns);
    for (float& value : row)
      value = std::floor(static_cast<float>(levels * std::pow(random.uniform(), 2)));
    const bool is_random = random.uniform() < noise;
    row.push_back(is_random ? static_cast<float>(random.below(2)) : std::fmod(row[0], 2.0F));
    return row;
  };
}

/// With the first `count` training rows in the place of its own.
Overlap with_copies(const Dataset& train, const Dataset& test, std::size_t count) {
  const auto mixed = joined(*rows_of(train, index_range(0, count)),
                            *rows_of(test, index_range(count, test.rows())));
  return TrainingRows(train).overlap_of(*mixed);
}

}  // namespace

TEST(Overlap, AFewCopiesAreNoLeakAndManyAre) {
  const Dataset train = sample(600, 1, measured);
  const Dataset test = sample(200, 2, measured);
  EXPECT_EQ(TrainingRows(train).overlap_of(test).rows, 0U);
  EXPECT_EQ(with_copies(train, test, 4).rows, 4U);
  EXPECT_FALSE(with_copies(train, test, 4).is_leak);
  EXPECT_TRUE(with_copies(train, test, 20).is_leak);
}

TEST(Overlap, HonestSamplesOfCategoriesAreNoLeak) {
  std::uint64_t seed = 0;
  for (const std::size_t columns : {1, 2, 3, 5, 8}) {
    for (const double levels : {2, 6, 30, 400}) {
      for (const double noise : {0.0, 0.3}) {
        for (const auto& [train_rows, test_rows] : {std::pair(1000UL, 300UL), {200UL, 1000UL}}) {
          const Draw draw = categorical(columns, levels, noise);
          const Dataset train = sample(train_rows, ++seed, draw);
          const Overlap overlap = TrainingRows(train).overlap_of(sample(test_rows, ++seed, draw));
          EXPECT_FALSE(overlap.is_leak) << columns << " columns of " << levels << overlap.words();
        }
      }
    }
  }
}

TEST(Overlap, CopiesShowAmongNaturalRepeats) {
  const Draw draw = categorical(4, 8, 0.3);
  const Dataset train = sample(1000, 1, draw);
  const Dataset test = sample(300, 2, draw);
  const Overlap honest = TrainingRows(train).overlap_of(test);
  EXPECT_GT(honest.rows, 100U);
  EXPECT_NEAR(static_cast<double>(honest.by_chance),
              static_cast<double>(honest.rows - honest.with_another_label), 30);
  EXPECT_TRUE(with_copies(train, test, 150).is_leak);
}

TEST(Overlap, OversamplingBeforeTheSplitIsALeak) {
  const Dataset all = sample(500, 1, measured);
  Random random{Stream(2)};
  std::vector<std::size_t> rows = index_range(0, 500);
  for (int copy = 0; copy < 400; ++copy) rows.push_back(random.below(50));
  random.shuffle(rows);
  const auto train = rows_of(all, std::span(rows).first(700));
  EXPECT_TRUE(TrainingRows(*train).overlap_of(*rows_of(all, std::span(rows).subspan(700))).is_leak);
}

TEST(Overlap, ACommonBlankRowIsNoLeak) {
  const Draw draw = [](Random& random) { return random.below(3) == 0 ? Row(4) : measured(random); };
  const Dataset train = sample(600, 1, draw);
  const Overlap overlap = TrainingRows(train).overlap_of(sample(200, 2, draw));
  EXPECT_GT(overlap.rows, 40U);
  EXPECT_FALSE(overlap.is_leak);
}

TEST(Overlap, TheTrainingSetItselfIsAlwaysALeak) {
  const Dataset train = sample(600, 1, categorical(2, 2, 0));
  EXPECT_TRUE(TrainingRows(train).overlap_of(train).is_leak);
}

}  // namespace deepassay
