#include "methods/probabilistic/analyses.hpp"
#include "report/render.hpp"
#include "support/files.hpp"

namespace deepassay::probabilistic {

TEST(StatsResult, EachAnalysisShowsTheSameAfterItWasSaved) {
  const stats::Pools pools{{0.9, 0.91, 0.89, 0.92, 0.88, 0.9}, {0.9, 0.85, 0.8, 0.87, 0.91, 0.86}};
  const MetricFiles files{{{"model", "mutants", "b", "a.csv", "b.csv", pools}}};
  for (const std::string& name : enum_names(Analysis{})) {
    const StatsResult result = analyse(files, {.analysis = read_json<Analysis>(Json(name)),
                                               .design = {.instances = 3, .tests = 5, .bags = 4},
                                               .given_repeats = 3,
                                               .subpools = 2,
                                               .sizes = {4}});
    const Json json = result_json(result);
    EXPECT_EQ(json["id"], "model_mutants_b");
    const auto read = read_json<StatsResult>(json);
    EXPECT_EQ(result_json(read), json) << name;
    EXPECT_EQ(figures_of(read), figures_of(result)) << name;
    EXPECT_EQ(report::render_terminal(read.document()), report::render_terminal(result.document()));
  }
}

}  // namespace deepassay::probabilistic
