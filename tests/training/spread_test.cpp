#include "training/engine_copy/spread.hpp"

#include <cmath>

#include "support/files.hpp"

namespace deepassay {

TEST(Spread, IsStudentsPredictionInterval) {
  // Tables give 3.6897 for 9 degrees of freedom and 0.0025 in each tail; the deviation is 3.0277.
  const std::vector<double> values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  const auto [lowest, highest] = expected_range(values, 0);
  EXPECT_NEAR(highest - 5.5, 3.6897 * 3.0277 * std::sqrt(1.1), 1e-3);
  EXPECT_NEAR(5.5 - lowest, highest - 5.5, 1e-12);
  EXPECT_EQ(expected_range(std::vector<double>(10, 1), 0.25), std::pair(0.75, 1.25));
}

}  // namespace deepassay
