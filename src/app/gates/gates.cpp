#include "app/gates/gates.hpp"

#include "app/gates/comparison.hpp"
#include "app/gates/file_gates.hpp"
#include "formats/bytes.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::gating {
namespace {

std::optional<double> read_score(const Setting* given) {
  if (given == nullptr) return std::nullopt;
  const std::optional<double> share = parse_share(given->text());
  if (!share) given->fail("give a score from 0 to 1, or a percentage such as 80%");
  return share;
}

Json unanswered(std::string_view name, const Json& step) {
  return gate(name, std::nullopt,
              fmt::format("'{}' gave no result. {}", step.at("name").get<std::string>(),
                          step.at("reason").get<std::string>()));
}

void judge_campaign(const Gates& gates, const Json& result, const Json& baseline, Json& all) {
  const Json& test = result.at("sets").at("test");
  const Json& subject = result.at("subject");
  if (gates.k_score)
    all.push_back(
        bound_gate("k_score", "the test set's k-score", test.at("k_score"), *gates.k_score, false));
  if (gates.d_score)
    all.push_back(bound_gate("d_score", "the test set's corrected d-score",
                             test.at("d_score_corrected"), *gates.d_score, false));
  if (gates.metric)
    all.push_back(
        bound_gate("metric", "the original's " + subject.at("metric_label").get<std::string>(),
                   test.at("original").at("mean"), *gates.metric, subject.at("lower_is_better")));
  if (baseline.is_null()) return;
  // The run's own score of the model file is judged instead, also where there is no campaign.
  Json current = baseline_of(result);
  current.erase("model_file");
  for (const Json& compared : compare_campaigns(baseline, current)) all.push_back(compared);
}

/// The gates on the metric hold the model file to account too.
void add_file_parts(const Gates& gates, const Json& file, const Json& baseline, Json& all) {
  const Json kept = file_for_baseline(file);
  for (Json& one : all) {
    if (one.at("name") == "metric" && gates.metric)
      one = both_gates(file_bound_gate(file, *gates.metric), one);
    if ((one.at("name") == "baseline_metric" || one.at("name") == "baseline") && !kept.is_null())
      one = both_gates(file_baseline_gate(baseline, kept), one);
  }
}

/// Adds the gate `complete` if the run is not.
void judge_steps(const Json& run, Json& all) {
  Names open;
  for (const Json& step : run.at("steps")) {
    if (step.at("status") == "out_of_time" || step.at("status") == "failed")
      open.push_back(quote(step.at("name").get<std::string>()));
  }
  const auto add = [&](const std::string& reason) {
    all.push_back(gate("complete", std::nullopt, reason));
  };
  const auto is_done = [](const Json& step) { return step.at("status") == "done"; };
  if (!open.empty()) {
    add(fmt::format("{} did not finish.", join_words(open)));
  } else if (std::ranges::none_of(run.at("steps"), is_done)) {
    add("Every step was skipped.");
  } else if (all.empty() && !is_done(step_of(run, "mutate"))) {
    add("No step gave a verdict, as 'metamorphic' and 'mutate' do.");
  }
}

/// A gate that the user asked for needs an answer from every check that applies.
void judge_checks(const Json& counts, bool is_asked, Json& all) {
  const std::size_t failed = counts.at("fail");
  const std::size_t open = counts.at("inconclusive");
  const bool any_passed = counts.at("pass") > 0;
  const auto add = [&](std::optional<bool> holds, const std::string& reason) {
    all.push_back(gate("metamorphic", holds, reason));
  };
  if (failed > 0) {
    add(false, fmt::format("{} failed.", count_of(failed, "metamorphic check")));
  } else if (open > 0 && (is_asked || !any_passed)) {
    add(std::nullopt, fmt::format("{} gave no answer.", count_of(open, "metamorphic check")));
  } else if (any_passed) {
    add(true, "No metamorphic check fails.");
  } else if (is_asked) {
    add(std::nullopt, "No metamorphic check applies.");
  }
}

}  // namespace

std::optional<double> parse_share(std::string_view text) {
  const bool percent = text.ends_with('%');
  const double share = parse_number(text.substr(0, text.size() - (percent ? 1 : 0))).value_or(-1) /
                       (percent ? 100 : 1);
  return share >= 0 && share <= 1 ? std::optional(share) : std::nullopt;
}

Gates read_gates(const Setting& section, const Path& folder) {
  section.allow_only(
      {"k_score", "d_score", "metric", "metamorphic", "baseline", "model_file", "overlap"});
  Gates gates{read_score(section.find("k_score")), read_score(section.find("d_score"))};
  if (const Setting* metric = section.find("metric"))
    gates.metric = metric->text().ends_with('%') ? read_score(metric) : metric->number();
  if (const Setting* checks = section.find("metamorphic")) gates.metamorphic = checks->flag();
  if (const Setting* baseline = section.find("baseline"))
    gates.baseline = folder / baseline->text();
  if (const Setting* overlap = section.find("overlap")) gates.overlap = overlap->flag();
  // The campaign reads this one too, as the role of the file.
  if (const Setting* file = section.find("model_file")) file->flag();
  return gates;
}

const Json& step_of(const Json& run, std::string_view name) {
  return *std::ranges::find_if(run.at("steps"),
                               [&](const Json& step) { return step.at("name") == name; });
}

Json gate(std::string_view name, std::optional<bool> holds, const std::string& reason) {
  const char* answer = holds == true ? "pass" : "fail";
  return {
      {"name", name}, {"verdict", holds.has_value() ? answer : "inconclusive"}, {"reason", reason}};
}

Json bound_gate(std::string_view name, const std::string& words, const Json& value, double bound,
                bool is_upper) {
  if (value.is_null())
    return gate(name, std::nullopt, fmt::format("This campaign does not give {}.", words));
  const double number = number_from(value);
  return gate(name, is_upper ? number <= bound : number >= bound,
              fmt::format("It wants at {} {} for {}, which is {:.4g}.", is_upper ? "most" : "least",
                          format_number(bound), words, number));
}

Json judge_gates(const Gates& gates, const Json& run, const Json& baseline) {
  Json all = Json::array();
  const Json file = tested_file(run);
  if (!file.is_null()) all.push_back(model_file_gate(file, gates.allows_weak_file));
  if (const Json overlap = run.value("overlap", Json()); gates.overlap && is_leak(overlap))
    all.push_back(gate("overlap", false,
                       overlap_words(overlap) + ", and can flatter every score and verdict."));
  if (const Json& step = step_of(run, "mutate"); step.at("status") == "done") {
    judge_campaign(gates, run.at("results").at("mutation"), baseline, all);
  } else {
    for (const auto& [name, is_set] : {std::pair("k_score", gates.k_score.has_value()),
                                       {"d_score", gates.d_score.has_value()},
                                       {"metric", gates.metric.has_value()},
                                       {"baseline", !baseline.is_null()}}) {
      if (is_set) all.push_back(unanswered(name, step));
    }
  }
  // The original of a quick campaign is the file itself.
  if (!file.is_null() && !run.value(Json::json_pointer("/results/mutation/settings/quick"), false))
    add_file_parts(gates, file, baseline, all);
  const Json& checks = step_of(run, "metamorphic");
  if (checks.at("status") == "done" && gates.metamorphic != false) {
    judge_checks(run.at("results").at("metamorphic").at("counts"), gates.metamorphic == true, all);
  } else if (gates.metamorphic == true) {
    all.push_back(unanswered("metamorphic", checks));
  }
  judge_steps(run, all);
  return all;
}

std::string overall_verdict(const Json& gates) {
  for (const char* verdict : {"fail", "inconclusive"}) {
    if (std::ranges::any_of(gates, [&](const Json& one) { return one.at("verdict") == verdict; }))
      return verdict;
  }
  return "pass";
}

}  // namespace deepassay::gating
