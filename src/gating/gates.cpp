#include "gating/gates.hpp"

#include "formats/bytes.hpp"
#include "gating/comparison.hpp"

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

Json bound_gate(std::string_view name, const std::string& words, const Json& value, double bound,
                bool is_upper) {
  if (value.is_null())
    return gate(name, std::nullopt, fmt::format("This campaign does not give {}.", words));
  const double number = number_from(value);
  return gate(name, is_upper ? number <= bound : number >= bound,
              fmt::format("It wants at {} {} for {}, which is {:.4g}.", is_upper ? "most" : "least",
                          format_number(bound), words, number));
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
  for (const Json& compared : compare_campaigns(baseline, baseline_of(result)))
    all.push_back(compared);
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
    add(false, fmt::format("The training program fails {}.", count_of(failed, "check")));
  } else if (open > 0 && (is_asked || !any_passed)) {
    add(std::nullopt, fmt::format("{} of the training gave no answer.", count_of(open, "check")));
  } else if (any_passed) {
    add(true, "No check of the training program fails.");
  } else if (is_asked) {
    add(std::nullopt, "No check of the training program applies.");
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
  section.allow_only({"k_score", "d_score", "metric", "metamorphic", "baseline"});
  Gates gates{read_score(section.find("k_score")), read_score(section.find("d_score"))};
  if (const Setting* metric = section.find("metric"))
    gates.metric = metric->text().ends_with('%') ? read_score(metric) : metric->number();
  if (const Setting* checks = section.find("metamorphic")) gates.metamorphic = checks->flag();
  if (const Setting* baseline = section.find("baseline"))
    gates.baseline = folder / baseline->text();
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

Json judge_gates(const Gates& gates, const Json& run, const Json& baseline) {
  Json all = Json::array();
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
  const Json& checks = step_of(run, "metamorphic");
  if (checks.at("status") == "done" && gates.metamorphic != false) {
    judge_checks(run.at("results").at("metamorphic").at("counts"), gates.metamorphic == true, all);
  } else if (gates.metamorphic == true) {
    all.push_back(unanswered("metamorphic", checks));
  }
  Names open;
  for (const Json& step : run.at("steps")) {
    if (step.at("status") == "out_of_time" || step.at("status") == "failed")
      open.push_back(quote(step.at("name").get<std::string>()));
  }
  const auto is_done = [](const Json& step) { return step.at("status") == "done"; };
  if (!open.empty()) {
    all.push_back(
        gate("complete", std::nullopt, fmt::format("{} did not finish.", join_words(open))));
  } else if (std::ranges::none_of(run.at("steps"), is_done)) {
    all.push_back(gate("complete", std::nullopt, "Every step was skipped."));
  }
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
