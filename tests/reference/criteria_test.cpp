// Against the dissertation's d-criterion, and DeepCrime's triviality and redundancy.
#include <deque>

#include "app/dissertation/analysis.hpp"
#include "core/registry.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "reference/shared.hpp"
#include "stats/diversity.hpp"
#include "stats/redundancy.hpp"

namespace deepassay::stats {
namespace {

class Criteria : public Shared {
 protected:
  static Json reference(const std::string& file) {
    return read_json(shared("reference/mutation/" + file));
  }
};

KillRule its_rule(stats::Test test = stats::Test::glm) {
  return {test, false, get_named(published_conventions(), "dissertation", "tool")};
}

DVector bits_of(const Json& list) {
  DVector bits;
  for (const Json& bit : list) bits.push_back(bit == 1);
  return bits;
}

InputSamples samples_of(const Json& outcomes) {
  std::vector<std::vector<double>> rows;
  for (const Json& instance : outcomes) {
    rows.emplace_back();
    for (const Json& value : instance) rows.back().push_back(number_from(value));
  }
  return InputSamples(rows);
}

std::string as_its_npy(const Json& outcomes) {
  std::vector<double> table;
  for (std::size_t instance = 0; instance < outcomes.size(); ++instance) {
    for (std::size_t input = 0; input < outcomes[0].size(); ++input) {
      table.insert(table.end(), {static_cast<double>(instance + 1), static_cast<double>(input), 0,
                                 number_from(outcomes[instance][input])});
    }
  }
  return to_npy(Array({std::ssize(table) / 4, 4}, table));
}

}  // namespace

TEST_F(Criteria, TheBitOfEveryPairOfCounts) {
  const Array table = read_array(shared("reference/mutation/d_bit_table.csv"));
  ASSERT_EQ(table.rows(), 441U);
  std::array<std::vector<std::vector<double>>, 2> sides;
  DVector expected;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t side = 0; side < 2; ++side) {
      sides.at(side).resize(20);
      for (int i = 0; i < 20; ++i)
        sides.at(side)[i].push_back(
            static_cast<float>(i) < table.values<float>()[(4 * row) + side] ? 1 : 0);
    }
    expected.push_back(table.values<float>()[(4 * row) + 3] == 1);
  }
  EXPECT_EQ(d_vectors(InputSamples(sides[0]), InputSamples(sides[1]), its_rule()).published,
            expected);
}

TEST_F(Criteria, VectorsFilesAndScoresOfBothTasks) {
  const Json cases = reference("d_vectors.json").at("cases");
  ASSERT_EQ(cases.size(), 2U);
  for (const Json& example : cases) {
    const Scratch folder;
    const InputSamples original = samples_of(example["original"]);
    for (const Json& mutant : example["mutants"]) {
      const InputSamples own = samples_of(mutant["outcomes"]);
      EXPECT_EQ(d_vectors(original, own, its_rule()).published, bits_of(mutant["d_vector"]));
      EXPECT_EQ(d_vectors(original, own, its_rule(stats::Test::wilcoxon)).published,
                bits_of(mutant["d_vector_wilcoxon"]));
      const Path leaf = folder / "results/s" / mutant["operator"] / "d_score/test";
      write_atomically(leaf / "original_scores.npy", as_its_npy(example["original"]));
      write_atomically(leaf / (mutant["name"].get<std::string>() + ".npy"),
                       as_its_npy(mutant["outcomes"]));
    }
    const Json scores = write_json(
        dissertation::analyse_results(folder.path(), {}, stats::Test::glm, folder / "out")
            .scores[0]);
    for (const auto& [name, expected] : example["d_score"].items()) {
      const Json& ours = name == "Overall" ? scores["overall"] : scores["operators"][name];
      EXPECT_NEAR(ours["test"]["score"].get<double>(), expected.get<double>(), 1e-9);
    }
    for (const Json& mutant : example["mutants"]) {
      EXPECT_THAT(content_of(folder / "out/s" / mutant["operator"] / "d_score/test/stats.csv"),
                  HasSubstr(mutant["stats_csv_line"].get<std::string>()));
    }
  }
}

TEST_F(Criteria, ScoresOfGivenVectors) {
  const Json cases = reference("scores.json").at("d_score");
  ASSERT_FALSE(cases.empty());
  for (const Json& example : cases) {
    std::deque<DVector> kept;
    std::map<std::string, std::vector<const DVector*>> vectors;
    for (const auto& [name, lists] : example["vectors"].items()) {
      for (const Json& list : lists) {
        vectors[name].push_back(&kept.emplace_back(bits_of(list)));
        vectors["Overall"].push_back(&kept.back());
      }
    }
    for (const auto& [name, expected] : example["d_score"].items())
      EXPECT_NEAR(d_score(vectors[name]).value_or(-1), expected.get<double>(), 1e-9)
          << example["id"];
  }
}

TEST_F(Criteria, TrivialityAndRedundancy) {
  const Json expected = reference("redundancy.json");
  for (std::size_t count = 0; count <= 20; ++count) {
    EXPECT_NEAR(wilson_interval(count, 20).low, expected["wilson_90"][count][0].get<double>(),
                1e-9);
    EXPECT_NEAR(wilson_interval(count, 20).high, expected["wilson_90"][count][1].get<double>(),
                1e-9);
  }
  Json edges = Json::array();
  for (const auto& [name, counts] : expected["kill_counts"].items()) {
    const InputKills kills(counts, 20);
    EXPECT_NEAR(kills.triviality(), expected["triviality"][name].get<double>(), 1e-9);
    for (const auto& [other, others] : expected["kill_counts"].items()) {
      if (kills.makes_redundant(InputKills(others, 20)))
        edges.push_back(Json::array({name, other}));
    }
  }
  EXPECT_EQ(edges, expected["edges"]);
}

}  // namespace deepassay::stats
