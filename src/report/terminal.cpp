#include "report/terminal.hpp"

#include <fmt/format.h>

#include "report/criteria.hpp"
#include "report/findings.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

std::string list_findings(std::string_view heading, const std::vector<Finding>& findings) {
  if (findings.empty()) return "";
  constexpr std::size_t most_listed = 25;
  std::string text = fmt::format("{} ({}):\n", heading, findings.size());
  for (std::size_t i = 0; i < std::min(most_listed, findings.size()); ++i) {
    text += fmt::format("  - {}.\n", printable(findings[i].sentence));
  }
  if (findings.size() > most_listed) {
    text += fmt::format("  ... and {} more in the report.\n", findings.size() - most_listed);
  }
  return text + "\n";
}

std::string optional_table(std::vector<Names> table, std::string_view alignment) {
  if (table.empty()) return "";
  constexpr std::size_t most_rows = 100;
  if (table.size() <= most_rows) return text_table(table, alignment) + "\n";
  const std::size_t more = table.size() - most_rows;
  table.resize(most_rows);
  return fmt::format("{}  ... and {} more in the report.\n\n", text_table(table, alignment), more);
}

std::string describe_work(const Json& result) {
  if (result.at("instances_trained") == 0 && result.at("instances_reused") == 0) {
    return fmt::format("Trained nothing, and took {}.\n",
                       format_duration(number_from(result.at("timing").at("seconds"))));
  }
  return fmt::format("Trained {} and reused {}, in {}.\n",
                     count_of(result.at("instances_trained"), "instance"),
                     text_of(result.at("instances_reused")),
                     format_duration(number_from(result.at("timing").at("seconds"))));
}

std::string describe_estimate(const Json& result) {
  const Json& estimate = result.at("estimate");
  const Json& settings = result.at("settings");
  std::string text = fmt::format(
      "To train: {} ({} for each retrained mutant, the original and the control); {} are in the "
      "store.\n"
      "Estimate, from timed steps: {} with {}, and {} of disk.\n",
      count_of(estimate.at("instances_to_train"), "instance"),
      text_of(settings.at(settings.at("pool").is_null() ? "instances" : "pool")),
      text_of(estimate.at("instances_stored")),
      format_duration(number_from(estimate.at("seconds"))), count_of(estimate.at("jobs"), "job"),
      format_bytes(number_from(estimate.at("disk_bytes"))));
  if (settings.at("quick") == true && estimate.at("instances_to_train") == 0)
    text = "Nothing is trained." + text.substr(text.find('\n'));
  if (settings.at("early_stop") == true) text += "That is the most; early stopping trains fewer.\n";
  if (!result.at("searches").empty()) {
    text += "That counts one binary search for each operator; sets that disagree add probes.\n";
  }
  if (result.at("subject").at("training").at("early_stopping") == true) {
    text += "It assumes that no instance stops early.\n";
  }
  return text;
}

}  // namespace

std::string mutation_text(const Json& result) {
  const Findings findings = find_findings(result);
  std::string text =
      list_findings("Survivors that the training set kills, so better tests might too",
                    findings.missed) +
      list_findings("Survivors that the training set misses too, which may be harmless",
                    findings.unnoticed) +
      list_findings("Survivors", findings.survivors) +
      list_findings("Training hints", findings.hints) +
      optional_table(posterior_table(result), "<>>><") +
      optional_table(damage_table(result), "<>>>") + text_table(findings.score_table, "<>>>>>>>") +
      "\n";
  for (const std::string& note : findings.notes) text += printable(note) + "\n";
  return text + describe_work(result) + "\n" + findings.headline + ".\n";
}

std::string dry_run_text(const Json& result) {
  std::vector<Names> mutants;
  for (const Json& mutant : result.at("mutants")) {
    const Json& reason = mutant.at("reason");
    mutants.push_back({text_of(mutant.at("id")), reason.is_null()
                                                     ? text_of(mutant.at("description"))
                                                     : "not trained: " + text_of(reason)});
  }
  std::vector<Names> searches;
  for (const Json& search : result.at("searches")) {
    searches.push_back(
        {text_of(search.at("operator")),
         fmt::format("from {} to {}, to within {}", text_of(search.at("mild")),
                     text_of(search.at("extreme")), text_of(search.at("precision")))});
  }
  std::vector<Names> skipped;
  for (const Json& entry : result.at("not_applicable")) {
    skipped.push_back({text_of(entry.at("operator")), text_of(entry.at("reason"))});
  }
  const auto section = [](std::string_view heading, const std::vector<Names>& rows) {
    return rows.empty()
               ? ""
               : fmt::format("{} ({}):\n{}\n", heading, rows.size(), text_table(rows, "<<"));
  };
  return section("Mutants", mutants) + section("Binary searches", searches) +
         section("Operators that do not apply", skipped) + describe_estimate(result);
}

std::string training_text(const Json& result) {
  std::vector<Names> rows{{"instance", "test " + text_of(result.at("subject").at("metric_label")),
                           "test loss", "epochs", ""}};
  for (const Json& instance : result.at("instances")) {
    const Json& reason = instance.at("reason");
    rows.push_back(
        {text_of(instance.at("index")), format_metric(instance.at("metric")),
         format_metric(instance.at("loss")), std::to_string(instance.at("curve").at("loss").size()),
         reason.is_null() ? "" : text_of(instance.at("status")) + ": " + text_of(reason)});
  }
  if (result.at("instances").size() > 1) {
    rows.push_back({"mean", format_metric(result.at("mean").at("metric")),
                    format_metric(result.at("mean").at("loss"))});
  }
  if (result.at("subject").at("metric") == "loss") rows[0][1] = "metric";
  const Json& guess = result.at("constant_guess");
  return fmt::format("{}\nThe best constant guess has a test {} of {}.\n{}",
                     text_table(rows, ">>>><"), printable(text_of(guess.at("metric_label"))),
                     format_metric(guess.at("value")), describe_work(result));
}

}  // namespace deepassay::report
