#include "app/gates/comparison.hpp"

#include <algorithm>
#include <map>

#include "app/gates/file_gates.hpp"
#include "app/gates/gates.hpp"
#include "core/random.hpp"
#include "formats/json_file.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"

namespace deepassay::gating {
namespace {

using Values = std::vector<double>;

constexpr std::size_t resamples = 400;

Values values_of(const Json& numbers) {
  Values values;
  for (const Json& number : numbers.get_ref<const Json::array_t&>())
    values.push_back(number_from(number));
  if (values.size() < 2) throw InputError("a model in it has fewer than 2 instances");
  return values;
}

/// A baseline, checked.
struct Scores {
  explicit Scores(const Json& json)
      : metric(json.at("metric_label")),
        kind(json.at("campaign")),
        inputs(json.at("inputs")),
        rule{stats::parse_test(json.at("test").get<std::string>()),
             json.at("lower_is_better"),
             {},
             json.at("least_difference")},
        originals(values_of(json.at("original"))) {
    rule.conventions.two_sided_kill = json.at("two_sided");
    if (!stats::all_finite(originals)) throw InputError("a value of its original is not finite");
    for (const auto& [id, values] : json.at("mutants").items()) {
      mutants[id] = values_of(values);
      if (kind != "early_stop" && mutants[id].size() != originals.size())
        throw InputError("{} has another number of instances than the original", quote(id));
    }
  }

  bool kills(const std::string& id) const {
    return stats::judge(originals, mutants.at(id), rule).killed;
  }

  /// Of a campaign that is drawn again from these instances, with replacement.
  double resampled_k_score(const Names& ids, Random& random) const {
    std::vector<std::size_t> drawn(originals.size());
    for (std::size_t& instance : drawn) instance = random.below(drawn.size());
    const auto pick = [&](const Values& values) {
      Values picked(drawn.size());
      std::ranges::transform(drawn, picked.begin(),
                             [&](std::size_t instance) { return values[instance]; });
      return picked;
    };
    const Values own = pick(originals);
    const auto killed = std::ranges::count_if(ids, [&](const std::string& id) {
      return stats::judge(own, pick(mutants.at(id)), rule).killed;
    });
    return static_cast<double>(killed) / static_cast<double>(ids.size());
  }

  std::string metric;
  std::string kind;
  std::size_t inputs;
  stats::KillRule rule;
  Values originals;
  std::map<std::string, Values> mutants;
};

Json metric_gate(const Scores& before, const Scores& after) {
  constexpr std::string_view name = "baseline_metric";
  // A set that gained hard inputs scores lower, and is the better for it.
  if (before.inputs != after.inputs)
    return gate(
        name, std::nullopt,
        fmt::format("The test set has {} inputs, and the baseline's had {}; save a new baseline.",
                    after.inputs, before.inputs));
  const stats::KillOutcome verdict = stats::judge(
      before.originals, after.originals,
      {stats::Test::student, before.rule.lower_is_better, {}, before.rule.least_difference});
  const char* worse = verdict.killed ? "a loss beyond" : "within";
  Json json =
      gate(name, !verdict.killed,
           fmt::format(
               "The original's {} goes from {:.4g} to {:.4g}: {} the noise of seeds (p = {:.2g}).",
               before.metric, stats::mean(before.originals), stats::mean(after.originals),
               verdict.better ? "a gain beyond" : worse, verdict.p));
  json.update({{"before", stats::mean(before.originals)},
               {"after", stats::mean(after.originals)},
               {"p", verdict.p}});
  return json;
}

Json k_score_gate(const Scores& before, const Scores& after) {
  constexpr std::string_view name = "baseline_k_score";
  if (before.kind == "early_stop" || after.kind == "early_stop")
    return gate(name, std::nullopt,
                "Early stopping trains too few instances to tell the noise of seeds.");
  Names ids;
  Names lost;
  double killed_before = 0;
  double killed_after = 0;
  for (const auto& [id, values] : before.mutants) {
    if (!after.mutants.contains(id)) continue;
    ids.push_back(id);
    killed_before += before.kills(id) ? 1 : 0;
    killed_after += after.kills(id) ? 1 : 0;
    if (before.kills(id) && !after.kills(id)) lost.push_back(id);
  }
  if (ids.empty())
    return gate(name, std::nullopt, "The campaigns share no mutant; save a new baseline.");
  Random random(Stream(0).child("comparison"));
  Values changes(resamples);
  for (double& change : changes) {
    change = -before.resampled_k_score(ids, random);
    change += after.resampled_k_score(ids, random);
  }
  const double low = stats::quantile(changes, 0.025);
  const double high = stats::quantile(changes, 0.975);
  const auto count = static_cast<double>(ids.size());
  const bool has_dropped = high < 0 && killed_after < killed_before;
  Json json = gate(name, !has_dropped,
                   fmt::format("On {}, the k-score goes from {:.2f} to {:.2f}: {} the noise of "
                               "seeds (a change of {:+.2f} to {:+.2f}).",
                               count_of(ids.size(), "shared mutant"), killed_before / count,
                               killed_after / count,
                               has_dropped ? "a drop beyond" : "no drop beyond", low, high));
  json.update({{"before", killed_before / count},
               {"after", killed_after / count},
               {"interval", {low, high}},
               {"shared_mutants", ids.size()},
               {"no_longer_killed", lost}});
  return json;
}

/// The digests of the user's own metric and operators, where the campaign used any.
Json sources_of(const Json& result) {
  const Json& subject = result.at("subject");
  Json sources = Json::object();
  const auto add = [&](const std::string& kind, const std::string& name) {
    const auto place = Json::json_pointer("/extensions") / kind / name;
    if (subject.contains(place)) sources[kind + " " + name] = subject.at(place);
  };
  add("metric", subject.value("metric", ""));
  for (const Json& mutant : result.at("mutants")) add("operator", mutant.value("operator", ""));
  return sources;
}

Json shrunk(const Json& result) {
  const Json& settings = result.at("settings");
  const Json& test = result.at("sets").at("test");
  const char* retraining = settings.at("early_stop") == true ? "early_stop" : "retraining";
  Json baseline{{"format_version", result.at("format_version")},
                {"kind", "baseline"},
                {"metric_label", result.at("subject").at("metric_label")},
                {"lower_is_better", result.at("subject").at("lower_is_better")},
                {"campaign", settings.at("quick") == true ? "quick" : retraining},
                {"pull_request", result.contains("profile")},
                {"test", settings.at("test")},
                {"two_sided", settings.at("two_sided")},
                {"least_difference",
                 test.at("least_difference").is_null() ? Json(0) : test.at("least_difference")},
                {"inputs", test.at("inputs")},
                {"original", test.at("original").at("values")},
                {"mutants", Json::object()}};
  if (const Json sources = sources_of(result); !sources.empty()) baseline["extensions"] = sources;
  for (const Json& mutant : result.at("mutants")) {
    if (mutant.at("status") == "crashed" || mutant.at("status") == "timed_out")
      throw InputError("its campaign is not finished, since instances crashed or timed out");
    const Json& values = mutant.at("sets").at("test").at("values");
    if (mutant.at("search") == "grid" && !values.is_null())
      baseline["mutants"][mutant.at("id").get<std::string>()] = values;
  }
  return baseline;
}

}  // namespace

Json baseline_of(const Json& result) {
  return expecting("a whole result of 'mutate' or 'run', or a baseline", [&] {
    const Json::json_pointer within("/results/mutation");
    const Json& campaign = result.contains(within) ? result.at(within) : result;
    if (campaign.at("kind") != "mutation" && campaign.at("kind") != "baseline")
      throw InputError(
          "it holds no finished campaign; name a baseline.json, mutation.json or run.json");
    Json baseline = campaign.at("kind") == "baseline" ? campaign : shrunk(campaign);
    if (result.at("kind") != "baseline" && baseline.at("campaign") != "quick") {
      if (const Json file = file_for_baseline(tested_file(result)); !file.is_null())
        baseline["model_file"] = file;
    }
    const Scores checked(baseline);
    baseline.at("pull_request").get<bool>();
    // Judging a file against itself reads each of its fields.
    if (baseline.contains("model_file")) file_baseline_gate(baseline, baseline.at("model_file"));
    return baseline;
  });
}

Json compare_campaigns(const Json& before, const Json& after) {
  const Scores earlier(before);
  const Scores later(after);
  std::string difference;
  if (earlier.metric != later.metric || earlier.rule.lower_is_better != later.rule.lower_is_better)
    difference = "another metric";
  const Json sources = after.value("extensions", Json::object());
  for (const auto& [name, digest] : sources.items()) {
    const auto place = Json::json_pointer("/extensions") / name;
    if (before.contains(place) && before.at(place) != digest)
      difference = "another source of the " + name;
  }
  if ((earlier.kind == "quick") != (later.kind == "quick")) difference = "another kind of mutant";
  if (before.at("test") != after.at("test") || before.at("two_sided") != after.at("two_sided"))
    difference = "another statistical test";
  // Fewer would widen the noise, in which a drop could hide.
  if (later.originals.size() < earlier.originals.size()) difference = "more instances";
  if (before.at("pull_request") != after.at("pull_request"))
    difference = "another choice of --pull-request";
  if (!difference.empty())
    return Json::array(
        {gate("baseline", std::nullopt,
              fmt::format("The baseline was made with {}; save a new one.", difference))});
  Json metric = metric_gate(earlier, later);
  if (after.contains("model_file"))
    metric = both_gates(file_baseline_gate(before, after.at("model_file")), std::move(metric));
  return Json::array({metric, k_score_gate(earlier, later)});
}

}  // namespace deepassay::gating
