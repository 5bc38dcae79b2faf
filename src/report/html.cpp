#include "report/html.hpp"

#include <fmt/format.h>

#include <cmath>

#include "embedded/finding_list.hpp"
#include "embedded/mutation_page.hpp"
#include "report/charts.hpp"
#include "report/criteria.hpp"
#include "report/criteria_charts.hpp"
#include "report/findings.hpp"
#include "report/page.hpp"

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
  const Json program = subject.value("program", Json());
  const std::string trained =
      settings.at("quick") == true || !program.is_null()
          ? ""
          : fmt::format(", trained for {} with {} at rate {}, batch size {} and {}",
                        count_of(training.at("epochs"), "epoch"), text_of(training.at("optimizer")),
                        text_of(training.at("learning_rate")), text_of(training.at("batch_size")),
                        text_of(training.at("loss")));
  const std::string model = program.is_null()
                                ? "of " + count_of(subject.at("parameters"), "parameter")
                                : "that " + text_of(program) + " trains";
  return fmt::format("A {} model {}{}. {} of each mutant, {} test, seed {}{}.",
                     text_of(subject.at("task")), model, trained,
                     (settings.at("early_stop") == true ? "Up to " : "") +
                         count_of(settings.at("instances"), "instance"),
                     text_of(settings.at("test")), text_of(subject.at("seed")),
                     settings.at("compat").is_null()
                         ? ""
                         : ", with the conventions of " + text_of(settings.at("compat")));
}

Json score_bars(const Json& set, bool has_k_score) {
  Json bars = Json::array();
  for (const auto& [key, label] :
       {has_k_score ? std::pair{"k_score", "k-score"}
                    : std::pair{"deepcrime_score", "DeepCrime's score"},
        std::pair{"d_score", "d-score"}, std::pair{"d_score_corrected", "corrected d-score"}}) {
    const Json& score = set.at(key);
    if (score.is_null() && !bars.empty()) continue;
    bars.push_back({{"kind", key},
                    {"percent", score.is_null() ? 0 : std::round(1000 * number_from(score)) / 10},
                    {"score", fmt::format("{} {}", label, format_score(score))}});
  }
  if (!set.at("posterior").is_null()) {
    bars[0]["score"] = fmt::format("{} (repeats: {})", text_of(bars[0].at("score")),
                                   format_interval(set.at("posterior").at("interval")));
  }
  return bars;
}

Json describe_set(const Json& result, const std::string& name) {
  const Json& set = result.at("sets").at(name);
  const bool has_k_score = !result.at("sets").at("test").at("k_score").is_null();
  Json charts = Json::array();
  for (const Json& entry : result.at("operators")) {
    Json chart = operator_chart(result, entry, name);
    if (chart.at("rows").size() > 1) charts.push_back(std::move(chart));
  }
  return {{"name", name},
          {"bars", score_bars(set, has_k_score)},
          {"map", vector_map(result, name)},
          {"telling_inputs", telling_input_table(result, name)},
          {"charts", charts}};
}

Json operator_row(const Json& entry, const Names& sets) {
  Json cells = Json::array();
  for (const std::string& name : sets) {
    const Json& set = entry.at("sets").at(name);
    std::string kills = format_kills(set);
    if (entry.at("search") == "binary")
      kills = set.at("boundary").is_null() ? "none" : "from " + text_of(set.at("boundary"));
    cells.push_back({{"kills", kills},
                     {"score", format_score(set.at("deepcrime_score"))},
                     {"d_scores", set.at("d_score").is_null()
                                      ? "-"
                                      : fmt::format("{} / {}", format_score(set.at("d_score")),
                                                    format_score(set.at("d_score_corrected")))},
                     {"unstable", number_from(set.at("instability")) > 0}});
  }
  return {{"name", entry.at("name")}, {"code", entry.at("code")}, {"cells", cells}};
}

std::string mutant_remarks(const Json& mutant) {
  Names remarks;
  if (!mutant.at("reason").is_null()) remarks.push_back(text_of(mutant.at("reason")));
  const Json& test = mutant.at("sets").at("test");
  if (test.at("predicted") == true)
    remarks.push_back(fmt::format("predicted from {} instances", text_of(test.at("instances"))));
  if (mutant.at("trivial") == true) remarks.emplace_back("trivial");
  if (!mutant.at("redundant_to").is_null())
    remarks.push_back("redundant beside " + text_of(mutant.at("redundant_to")));
  return join_words(remarks, "; ");
}

Json mutant_row(const Json& mutant, const Names& sets) {
  Json words = Json::array();
  for (const std::string& set : sets) words.push_back(verdict_word(mutant, set));
  const Json& test = mutant.at("sets").at("test");
  return {{"id", mutant.at("id")},
          {"description", mutant.at("description")},
          {"reason", mutant_remarks(mutant)},
          {"predicted", test.at("predicted") == true},
          {"words", words},
          {"numbers", Names{format_metric(test.at("mean")), format_p(test.at("p")),
                            format_score(test.at("effect_size")), format_score(test.at("power")),
                            format_score(mutant.at("triviality"))}}};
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
            {"survivors", list_findings(findings.survivors)},
            {"quick", result.at("settings").at("quick")},
            {"early_stop", result.at("settings").at("early_stop")},
            {"posteriors", posterior_chart(result)},
            {"damage", damage_table(result)},
            {"hints", list_findings(findings.hints)},
            {"not_applicable", result.at("not_applicable")},
            {"sets", Json::array()},
            {"operators", Json::array()},
            {"mutants", Json::array()}};
  for (const std::string& name : sets) page["sets"].push_back(describe_set(result, name));
  for (const Json& entry : result.at("operators"))
    page["operators"].push_back(operator_row(entry, sets));
  for (const Json* mutant : control_and_mutants(result))
    page["mutants"].push_back(mutant_row(*mutant, sets));

  return render_page("mutation testing", embedded::mutation_page, std::move(page),
                     {{"finding_list", embedded::finding_list}});
}

}  // namespace deepassay::report
