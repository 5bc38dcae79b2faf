#include "report/html.hpp"

#include <fmt/format.h>

#include <cmath>
#include <inja/inja.hpp>

#include "embedded/mutation_page.hpp"
#include "report/charts.hpp"
#include "report/findings.hpp"

namespace deepassay::report {
namespace {

Json list_findings(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& [id, sentence, evidence] : findings) {
    list.push_back({{"id", id}, {"sentence", sentence}, {"evidence", evidence}});
  }
  return list;
}

std::string describe_subject(const Json& result) {
  const Json& subject = result.at("subject");
  const Json& training = subject.at("training");
  const Json& settings = result.at("settings");
  return fmt::format(
      "A {} model of {}, trained for {} with {} at rate {}, batch size {} and {}. "
      "{} of each mutant, {} test, seed {}{}.",
      text_of(subject.at("task")), count_of(subject.at("parameters"), "parameter"),
      count_of(training.at("epochs"), "epoch"), text_of(training.at("optimizer")),
      text_of(training.at("learning_rate")), text_of(training.at("batch_size")),
      text_of(training.at("loss")), count_of(settings.at("instances"), "instance"),
      settings.at("test") == "glm" ? "GLM" : "Wilcoxon", text_of(subject.at("seed")),
      settings.at("compat").is_null()
          ? ""
          : ", with the conventions of " + text_of(settings.at("compat")));
}

Json describe_set(const Json& result, const std::string& name) {
  const Json& set = result.at("sets").at(name);
  const bool has_k_score = !result.at("sets").at("test").at("k_score").is_null();
  const Json& score = set.at(has_k_score ? "k_score" : "deepcrime_score");
  Json charts = Json::array();
  for (const Json& entry : result.at("operators")) {
    Json chart = operator_chart(result, entry, name);
    if (chart.at("rows").size() > 1) charts.push_back(std::move(chart));
  }
  return {{"name", name},
          {"percent", score.is_null() ? 0 : std::round(1000 * number_from(score)) / 10},
          {"score", fmt::format("{} {}", has_k_score ? "k-score" : "DeepCrime's score",
                                format_score(score))},
          {"charts", charts}};
}

Json operator_row(const Json& entry, const Names& sets) {
  Json cells = Json::array();
  for (const std::string& name : sets) {
    const Json& set = entry.at("sets").at(name);
    std::string kills = text_of(set.at("killed")) + " of " + text_of(set.at("judged"));
    if (entry.at("search") == "binary")
      kills = set.at("boundary").is_null() ? "none" : "from " + text_of(set.at("boundary"));
    cells.push_back({{"kills", kills},
                     {"score", format_score(set.at("deepcrime_score"))},
                     {"unstable", number_from(set.at("instability")) > 0}});
  }
  return {{"name", entry.at("name")}, {"code", entry.at("code")}, {"cells", cells}};
}

Json mutant_row(const Json& mutant, const Names& sets) {
  Json words = Json::array();
  for (const std::string& set : sets) words.push_back(verdict_word(mutant, set));
  const Json& test = mutant.at("sets").at("test");
  return {{"id", mutant.at("id")},
          {"description", mutant.at("description")},
          {"reason", mutant.at("reason").is_null() ? "" : text_of(mutant.at("reason"))},
          {"words", words},
          {"numbers", Names{format_metric(test.at("mean")), format_p(test.at("p")),
                            format_score(test.at("effect_size")), format_score(test.at("power"))}}};
}

}  // namespace

std::string mutation_html(const Json& result) {
  const Findings findings = find_findings(result);
  const Names sets = sets_in_report_order(result);
  Json page{{"headline", findings.headline},
            {"subject", describe_subject(result)},
            {"metric", result.at("subject").at("metric_label")},
            {"lower_is_better", result.at("subject").at("lower_is_better")},
            {"two_sided", result.at("settings").at("two_sided")},
            {"version", result.at("deepassay_version")},
            {"score_table", findings.score_table},
            {"notes", findings.notes},
            {"missed", list_findings(findings.missed)},
            {"unnoticed", list_findings(findings.unnoticed)},
            {"hints", list_findings(findings.hints)},
            {"not_applicable", result.at("not_applicable")},
            {"sets", Json::array()},
            {"operators", Json::array()},
            {"mutants", Json::array({mutant_row(result.at("control"), sets)})}};
  for (const std::string& name : sets) page["sets"].push_back(describe_set(result, name));
  for (const Json& entry : result.at("operators"))
    page["operators"].push_back(operator_row(entry, sets));
  for (const Json& mutant : result.at("mutants"))
    page["mutants"].push_back(mutant_row(mutant, sets));

  inja::Environment environment;
  environment.set_html_autoescape(true);
  return environment.render(embedded::mutation_page, inja::json(page));
}

}  // namespace deepassay::report
