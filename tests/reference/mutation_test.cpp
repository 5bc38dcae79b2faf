// Against the values of DeepCrime's and the dissertation's own code.
#include <cmath>

#include "core/registry.hpp"
#include "formats/data_file.hpp"
#include "methods/mutation/scores.hpp"
#include "reference/shared.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"
#include "stats/power.hpp"

namespace deepassay::mutation {
namespace {

class Published : public Shared {
 protected:
  static Json cases(const std::string& file, const std::string& key) {
    const Json list = read_json(shared("reference/mutation/" + file)).at(key);
    EXPECT_FALSE(list.empty());
    return list;
  }
};

Conventions of(std::string_view tool) { return get_named(published_conventions(), tool, "tool"); }

std::vector<double> numbers(const Json& list) {
  std::vector<double> values;
  for (const Json& value : list) values.push_back(number_from(value));
  return values;
}

std::optional<double> maybe(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(number_from(value));
}

void expect_same(std::optional<double> ours, const Json& expected) {
  ASSERT_EQ(ours.has_value(), !expected.is_null());
  if (ours && *ours != number_from(expected)) {
    EXPECT_NEAR(*ours, number_from(expected), 1e-9);
  }
}

void expect_verdicts(const Json& example, stats::Test test, bool round_p, const Json& expected) {
  const auto killed = [&](bool lower_is_better, const Conventions& conventions) {
    return stats::judge(numbers(example["original"]), numbers(example["mutant"]),
                        {test, lower_is_better, conventions})
        .killed;
  };
  const Conventions one_sided = round_p ? of("deepcrime") : Conventions{};
  EXPECT_EQ(killed(false, one_sided), expected["higher"]);
  EXPECT_EQ(killed(true, one_sided), expected["lower"]);
  EXPECT_EQ(killed(false, round_p ? of("dissertation") : Conventions{.two_sided_kill = true}),
            expected["two_sided"]);
}

std::vector<Kill> kills(const Json& flags) {
  std::vector<Kill> all;
  for (const Json& flag : flags) all.push_back({flag == 1});
  return all;
}

Boundaries boundaries_of(const Json& example, bool descending) {
  return {{.mild = descending ? 1000.0 : 0.0, .extreme = example["extreme"]},
          maybe(example["train_boundary"]),
          maybe(example["test_boundary"])};
}

}  // namespace

TEST_F(Published, KillTests) {
  for (const Json& example : cases("kill_tests.json", "cases")) {
    SCOPED_TRACE(example["id"].dump());
    const std::vector original = numbers(example["original"]);
    const std::vector mutant = numbers(example["mutant"]);
    const stats::KillOutcome verdict = stats::judge(original, mutant, {});
    expect_same(verdict.effect_size, example["d"]);
    expect_same(verdict.p, example["p_glm"]);
    expect_same(stats::round_decimals(verdict.p, 3), example["p_glm_3dp"]);
    expect_verdicts(example, stats::Test::glm, true, example["kill_glm"]);
    expect_verdicts(example, stats::Test::glm, false, example["kill_glm_unrounded"]);
    if (example["p_wilcoxon"].is_null()) continue;
    expect_same(stats::judge(original, mutant, {stats::Test::wilcoxon}).p, example["p_wilcoxon"]);
    expect_verdicts(example, stats::Test::wilcoxon, false, example["kill_wilcoxon"]);
    expect_verdicts(example, stats::Test::wilcoxon, true, example["kill_wilcoxon"]);
  }
}

TEST_F(Published, KillTestsOnEveryCountOfCorrectInstances) {
  const Csv table(content_of(shared("reference/mutation/d_bit_table.csv")), {});
  int rows = 0;
  table.for_each_row([&](const CsvRow& row) {
    const auto cell = [&](const char* name) {
      return table.number(row.cells[table.find_column(name)]).value_or(NAN);
    };
    const auto sample = [&](const char* name) {
      std::vector<double> outcomes(static_cast<std::size_t>(cell(name)), 1);
      outcomes.resize(20);
      return outcomes;
    };
    const stats::KillOutcome verdict = stats::judge(
        sample("original_correct"), sample("mutant_correct"), {.conventions = of("dissertation")});
    EXPECT_EQ(stats::round_decimals(verdict.p, 3), cell("p_glm_3dp")) << row.line;
    EXPECT_EQ(verdict.killed, cell("bit") == 1) << row.line;
    return ++rows > 0;
  });
  EXPECT_EQ(rows, 21 * 21);
}

TEST_F(Published, Power) {
  const Csv table(content_of(shared("reference/mutation/power.csv")), {});
  int rows = 0;
  table.for_each_row([&](const CsvRow& row) {
    const auto cell = [&](std::size_t column) {
      return table.number(row.cells[column]).value_or(NAN);
    };
    EXPECT_NEAR(stats::deepcrime_power(cell(1), static_cast<int>(cell(0))), cell(2), 1e-7)
        << row.line;
    EXPECT_NEAR(stats::power(cell(1), static_cast<int>(cell(0))), cell(3), 1e-7) << row.line;
    return ++rows > 0;
  });
  EXPECT_GT(rows, 40);
}

TEST_F(Published, BinarySearches) {
  for (const Json& example : cases("binary_search.json", "cases")) {
    SCOPED_TRACE(example["id"].dump());
    BinarySearch search(
        {example["mild"], example["extreme"], example["precision"], example["decimals"]});
    for (const Json& probe : example["probes"]) {
      ASSERT_EQ(search.next(), probe[0].get<double>());
      search.record(probe[1]);
    }
    EXPECT_FALSE(search.next());
    EXPECT_EQ(search.boundary(), maybe(example["boundary"]));
    EXPECT_EQ(search.boundary() ? std::optional(search.last_survivor()) : std::nullopt,
              maybe(example["last_survivor"]));
  }
}

TEST_F(Published, KScores) {
  for (const Json& example : cases("scores.json", "k_score")) {
    KillCount overall;
    for (const auto& [name, flags] : example["killed"].items()) {
      KillCount tally;
      for (const Kill& kill : kills(flags)) {
        tally.add(kill.killed);
        overall.add(kill.killed);
      }
      expect_same(tally.k_score(), example["k_score"][name]);
    }
    expect_same(overall.k_score(), example["k_score"]["Overall"]);
  }
}

TEST_F(Published, DeepCrimeScores) {
  for (const auto& [key, conventions] :
       {std::pair{"score", Conventions{}}, {"score_upstream", of("deepcrime")}}) {
    for (const Json& example : cases("scores.json", "deepcrime_binary")) {
      SCOPED_TRACE(example.dump());
      expect_same(binary_score(boundaries_of(example, example["extreme"] <= 1), conventions),
                  example[key]);
    }
    for (const Json& example : cases("scores.json", "deepcrime_exhaustive")) {
      expect_same(exhaustive_score(kills(example["train_killed"]), kills(example["test_killed"]),
                                   conventions)
                      .score,
                  example[key]);
    }
  }
  for (const Json& example : cases("scores.json", "instability")) {
    SCOPED_TRACE(example.dump());
    std::vector<SearchProbe> probes;
    for (const Json& probe : example["probes"]) probes.push_back({probe[0], probe[1]});
    expect_same(binary_instability(boundaries_of(example, example["descending"]), probes),
                example["instability"]);
  }
  for (const Json& example : cases("scores.json", "deepcrime_overall")) {
    std::vector<DeepCrimeScore> scores;
    for (const Json& pair : example["score_and_instability"])
      scores.push_back({pair[0].get<double>(), pair[1]});
    expect_same(overall_score(scores, of("deepcrime")), example["overall"]);
  }
}

}  // namespace deepassay::mutation
