// Against the replication package of Tambon, Khomh and Antoniol.
#include <cmath>

#include "core/registry.hpp"
#include "formats/metric_file.hpp"
#include "methods/probabilistic/analyses.hpp"
#include "reference/shared.hpp"
#include "stats/describe.hpp"
#include "stats/early_stopping.hpp"
#include "stats/experiments.hpp"

namespace deepassay::stats {
namespace {

Resampling design_of(bool published) {
  const Conventions pmt = get_named(published_conventions(), "pmt", "tool");
  return {KillRule{.conventions =
                       published ? pmt : Conventions{.round_p = true, .two_sided_kill = true}}};
}

double number(const Json& value) { return number_from(value); }

class Probabilistic : public Shared {
 protected:
  static const Json& expected() {
    static const Json all = read_json(shared("reference/probabilistic/expected.json"));
    return all;
  }

  static Path file_of(const Json& entry, bool original, bool deepcrime = false) {
    const std::string subject = entry["subject"];
    const std::string name =
        original || entry["operator"] == "original"
            ? "original"
            : fmt::format("{}_mutated0_MP_{}", entry["operator"].get<std::string>(),
                          entry["parameter"].get<std::string>());
    return shared("reference/probabilistic/raw_data") / (deepcrime ? "deepcrime_comp" : subject) /
           fmt::format("results_{}_{}{}.csv", subject, name, deepcrime ? "_dc" : "");
  }

  static Json analyse(const char* name, const probabilistic::FileRequest& files,
                      std::vector<std::size_t> sizes = {}) {
    return result_json(
        probabilistic::analyse(probabilistic::MetricFiles::read(files),
                               {.analysis = read_json<probabilistic::Analysis>(Json(name)),
                                .design = design_of(true),
                                .sizes = std::move(sizes),
                                .workers = 2}));
  }

  static Json analyse_pair(const char* name, const Json& entry,
                           std::vector<std::size_t> sizes = {}) {
    return analyse(name,
                   {.paths = {file_of(entry, true), file_of(entry, false)},
                    .same = entry.value("same", false)},
                   std::move(sizes));
  }

  /// The original's row, then those of delete_training_data.
  static Json deletions(const char* name) {
    const Json result = analyse(name, {.paths = {shared("reference/probabilistic/raw_data/mnist")},
                                       .operators = {"delete_training_data"}});
    Json rows = result["originals"];
    rows.insert(rows.end(), result["mutants"].begin(), result["mutants"].end());
    return rows;
  }
};

void expect_fit(const Json& ours, const Json& theirs) {
  for (const char* key : {"mean", "variance", "h0", "h1"})
    EXPECT_NEAR(number(ours[key]), number(theirs[key]), 1e-6) << key;
  const auto expect_close = [](const Json& first, const Json& second) {
    EXPECT_NEAR(number(first), number(second), (1e-4 * number(second)) + 1e-6);
  };
  for (const char* key : {"alpha", "beta"}) expect_close(ours[key], theirs[key]);
  if (number(theirs["ratio"]) < 100) expect_close(ours["ratio"], theirs["ratio"]);
  for (const int end : {0, 1}) {
    expect_close(ours["interval"][end], theirs["interval_normal"][end]);
    expect_close(ours["shortest_interval"][end], theirs["interval_hdi"][end]);
  }
}

}  // namespace

TEST_F(Probabilistic, SingleTests) {
  int compared = 0;
  for (const Json& entry : expected()["mutations"]) {
    if (!entry.contains("single_test")) continue;
    const std::vector<double> original = read_metric_file(file_of(entry, true, true)).values;
    const std::vector<double> mutant = read_metric_file(file_of(entry, false, true)).values;
    const Json& theirs = entry["single_test"];
    const KillOutcome verdict = judge(original, mutant, design_of(true).rule);
    EXPECT_EQ(verdict.killed, theirs["killed"]);
    EXPECT_EQ(round_decimals(verdict.p, 3), theirs["p_rounded"]);
    EXPECT_NEAR(std::abs(verdict.effect_size) / number(theirs["d"]), 1, 1e-9);
    EXPECT_NEAR(verdict.p, number(theirs["p_exact"]), 1e-8);
    EXPECT_NEAR(judge(original, mutant, {stats::Test::student}).p, number(theirs["p_student"]),
                1e-8);
    ++compared;
  }
  EXPECT_EQ(compared, 37);
}

TEST_F(Probabilistic, PosteriorsOfTheStoredCounts) {
  ASSERT_EQ(expected()["mutations"].size(), 49U);
  for (const Json& entry : expected()["mutations"]) {
    for (const bool published : {true, false}) {
      SCOPED_TRACE(file_of(entry, false).filename().string() +
                   (published ? " fitted" : " by moments"));
      expect_fit(write_json(PosteriorSummary::of(
                     Posterior::of(entry["posterior"]["counts"], design_of(published)), {})),
                 entry["posterior"][published ? "least_squares" : "moments"]);
    }
  }
}

TEST_F(Probabilistic, NewPosteriorsLieAmongTheFreshRuns) {
  for (const Json& entry : expected()["mutations"]) {
    SCOPED_TRACE(file_of(entry, false).filename().string());
    Json ours = analyse_pair("posterior", entry);
    ours["kill_rate"] = mean(ours["counts"].get<std::vector<double>>()) / 100;
    for (const auto& [key, least] : {std::pair{"kill_rate", 0.005}, {"h0", 0.03}, {"h1", 0.03}}) {
      const Json& runs = entry["fresh_runs"][key];
      EXPECT_NEAR(number(ours[key]), number(runs["mean"]), std::max(least, 5 * number(runs["sd"])))
          << key;
    }
  }
}

TEST_F(Probabilistic, PublishedFlakinessAndRatios) {
  const Json flaky = deletions("flakiness");
  const Json posteriors = deletions("posterior");
  ASSERT_EQ(flaky.size(), 6U);
  for (std::size_t i = 0; i < flaky.size(); ++i) {
    const Json& row = expected()["published"]["flakiness"]["rows"][i];
    EXPECT_NEAR(number(flaky[i]["mean"]), number(row["mean"]), number(row["mean_tolerance"]));
    EXPECT_NEAR(number(flaky[i]["deviation"]), number(row["sd"]), number(row["sd_tolerance"]));
    const Json& band = expected()["published"]["ratio"]["rows"][i]["fresh_run_band"];
    EXPECT_GE(number(posteriors[i]["ratio"]), number(band[0]));
    EXPECT_FALSE(number(posteriors[i]["ratio"]) > number(band[1]));
  }
}

TEST_F(Probabilistic, MonteCarloErrorOfTheStoredCounts) {
  const Json& stored = expected()["mutations"][1]["monte_carlo"];
  for (const bool published : {true, false}) {
    const MonteCarloError error = MonteCarloError::of(stored.at("counts"), design_of(published));
    const Json& theirs = stored[published ? "upstream" : "corrected"];
    EXPECT_NEAR(error.mean.value, number(theirs["mean"]), 1e-6);
    EXPECT_NEAR(error.mean.standard_error, number(theirs["mean_se"]), 1e-6);
    EXPECT_NEAR(error.variance.value, number(theirs["variance"]), 1e-6);
    EXPECT_NEAR(error.variance.standard_error, number(theirs["variance_se"]), 1e-6);
  }
}

TEST_F(Probabilistic, PublishedMonteCarloError) {
  const Json& published = expected()["published"]["monte_carlo"];
  const Json ours = analyse_pair("error", published);
  for (const char* run : {"earlier_run", "stored_run"}) {
    for (const std::string key : {"mean", "variance"}) {
      const Json& theirs = published[run][key];
      EXPECT_NEAR(number(ours[key]["average"]), number(theirs[0]),
                  number(published["tolerance"][key]));
      EXPECT_NEAR(number(ours[key]["interval"][1]) - number(ours[key]["average"]),
                  number(theirs[2]) - number(theirs[0]),
                  number(published["tolerance"][key + "_half_width"]));
    }
  }
}

TEST_F(Probabilistic, PublishedSamplingEffect) {
  const Json& published = expected()["published"]["sampling_effect"];
  const Json ours = analyse_pair("sampling", published, {25})["sizes"][0];
  for (const std::size_t quantity : {0, 1}) {
    std::vector<Average> averages;
    for (const Json& row : published["stored_run_populations"])
      averages.push_back({row[2 * quantity], row[(2 * quantity) + 1]});
    const Json& spread = ours[quantity == 0 ? "mean" : "variance"]["estimate"];
    const MedianInterval fresh{spread["median"], spread["interval"][0], spread["interval"][1]};
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t part = 0; part < 3; ++part)
        EXPECT_NEAR(spreads_of(averages).at(part).at(i),
                    number(published["stored_run"][part][quantity][i]), 1e-6);
      EXPECT_GE(fresh.at(i), published["fresh_run_band"][quantity][i][0]);
      EXPECT_LE(fresh.at(i), published["fresh_run_band"][quantity][i][1]);
    }
  }
}

TEST_F(Probabilistic, EarlyStoppingVectors) {
  for (const auto& [parameter, at_three, stop, at_stop, killed] :
       std::vector<std::tuple<std::string, double, std::size_t, double, bool>>{
           {"3.1", 0.5761, 17, 0.0085, false},
           {"9.29", 0.4385, 8, 0.0908, false},
           {"12.38", 0.8058, 8, 0.0639, false},
           {"18.57", 0.7157, 17, 0.9984, true},
           {"30.93", 0.9986, 3, 0.9986, true}}) {
    const Json entry{
        {"subject", "mnist"}, {"operator", "delete_training_data"}, {"parameter", parameter}};
    const std::vector<double> original = read_metric_file(file_of(entry, true)).values;
    const std::vector<double> mutant = read_metric_file(file_of(entry, false)).values;
    const auto chance = [&](std::size_t seen) {
      return kill_probability(std::span(original).first(20), std::span(mutant).first(seen),
                              design_of(true).rule);
    };
    EXPECT_NEAR(chance(3), at_three, 1e-4);
    for (std::size_t seen = 3; seen < stop; ++seen)
      EXPECT_FALSE(predicted_kill(chance(seen)).has_value());
    EXPECT_NEAR(chance(stop), at_stop, 1e-4);
    EXPECT_EQ(predicted_kill(chance(stop)), killed);
  }
}

}  // namespace deepassay::stats
