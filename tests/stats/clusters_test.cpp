#include <set>

#include "stats/tsne.hpp"
#include "support/files.hpp"

namespace deepassay::stats {

TEST(Clusters, TheSilhouetteIsScikitLearns) {
  const std::vector<Point> points{{0, 0}, {1, 0}, {0, 2}, {5, 5}, {6, 5}, {2, 2}, {9, 0}};
  const std::vector<std::size_t> labels{0, 0, 0, 1, 1, 1, 2};
  EXPECT_NEAR(mean_silhouette(points, labels), 0.36936761154270314, 1e-12);
}

TEST(Clusters, GroupsThatLieApartInManyDimensionsAreFoundAgain) {
  Random random{Stream(3)};
  std::vector points(40, std::vector<float>(21));
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (float& value : points[i]) value = random.normal();
    points[i][20 - (i % 4)] += 30;
  }
  const std::vector<std::size_t> labels = best_clusters(tsne(points, 8, Stream(1)), Stream(2));
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), 4U);
  for (std::size_t i = 4; i < labels.size(); ++i) EXPECT_EQ(labels[i], labels[i % 4]);
}

TEST(Clusters, FewOrEqualPointsAreOneCluster) {
  EXPECT_THAT(best_clusters(std::vector<Point>{{0, 0}, {9, 9}, {5, 0}}, Stream(0)),
              ElementsAre(0, 0, 0));
  EXPECT_THAT(best_clusters(std::vector<Point>(6), Stream(0)), testing::Each(0));
  for (const Point& point : tsne(std::vector(5, std::vector<float>(3)), 1, Stream(0)))
    EXPECT_TRUE(std::isfinite(std::abs(point)));
}

}  // namespace deepassay::stats
