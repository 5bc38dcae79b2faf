#include "report/stats_text.hpp"

#include <fmt/format.h>

#include "report/criteria.hpp"
#include "report/findings.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

using Rows = std::vector<Names>;

std::string fixed(const Json& number, int decimals) {
  return fmt::format("{:.{}f}", number_from(number), decimals);
}

std::string with_interval(const Json& centre, const Json& interval, int decimals) {
  return fmt::format("{} ({} to {})", fixed(centre, decimals), fixed(interval.at(0), decimals),
                     fixed(interval.at(1), decimals));
}

Rows kill_rows(const Json& row) {
  return {{text_of(row.at("pools").at(0)) + ", " + text_of(row.at("pools").at(1)),
           format_metric(row.at("original").at("mean")), format_metric(row.at("mutant").at("mean")),
           format_p(row.at("p")), format_score(row.at("effect_size")), kill_word(row)}};
}

Rows flakiness_rows(const Json& row) {
  return {{fixed(row.at("mean"), 2), fixed(row.at("deviation"), 3)}};
}

Rows posterior_rows(const Json& row) {
  return {{with_interval(row.at("mean"), row.at("interval"), 2), fixed(row.at("h0"), 3),
           fixed(row.at("h1"), 3), format_ratio(row.at("ratio")), as_words(row.at("evidence")),
           as_words(row.at("verdict"))}};
}

Rows error_rows(const Json& row) {
  const Json& mean = row.at("mean");
  const Json& variance = row.at("variance");
  return {{with_interval(mean.at("average"), mean.at("interval"), 4),
           with_interval(variance.at("average"), variance.at("interval"), 5)}};
}

Rows sampling_rows(const Json& row) {
  Rows rows;
  for (const Json& size : row.at("sizes")) {
    const Json& mean = size.at("mean").at("estimate");
    const Json& variance = size.at("variance").at("estimate");
    rows.push_back({text_of(size.at("size")),
                    with_interval(mean.at("median"), mean.at("interval"), 2),
                    with_interval(variance.at("median"), variance.at("interval"), 4)});
  }
  return rows;
}

struct Layout {
  Names header;
  std::string_view alignment;
  Rows (*rows)(const Json&);
  std::string explanation;
};

Layout layout_for(const Json& result) {
  const Json& settings = result.at("settings");
  const Json& analysis = result.at("analysis");
  if (analysis == "kill") {
    return {{"instances", "original", "mutant", "p", "effect size", "verdict"},
            ">>>>><",
            kill_rows,
            "The effect size is positive when the mutant's values are lower."};
  }
  if (analysis == "flakiness") {
    return {{"share of tests that kill", "deviation"},
            ">>",
            flakiness_rows,
            "A share that is far from 0 and 1 means that one test's verdict is a matter of luck."};
  }
  if (analysis == "posterior") {
    return {
        {"kill probability (95%)", "H0", "H1", "ratio", "evidence", "verdict"},
        ">>>><<",
        posterior_rows,
        fmt::format("H0 and H1 are the distances to a mutant that is never, and always, killed.\n"
                    "By deepassay's convention (--bands), their ratio is inconclusive from {} "
                    "to {}.",
                    text_of(settings.at("bands").at(0)), text_of(settings.at("bands").at(1)))};
  }
  if (analysis == "error") {
    return {{"mean of the posterior", "its variance"},
            ">>",
            error_rows,
            "Averages over repeats on the same pools, with the 95% intervals of those averages."};
  }
  return {
      {"pool", "mean of the posterior", "its variance"},
      ">>>",
      sampling_rows,
      "Medians over sub-pools, with the range of 95% of them. A wide range needs larger pools."};
}

std::string describe_rule(const Json& settings) {
  std::string side = settings.at("lower_is_better") == true ? "a significantly higher value kills"
                                                            : "a significantly lower value kills";
  if (settings.at("two_sided") == true) side = "any significant difference kills";
  return fmt::format("Test: {}; {}{}.", text_of(settings.at("test")), side,
                     settings.at("test") == "paired" ? "" : ", if the effect size is 0.5 or more");
}

std::string score_cell(const Json& row, const std::string& mode) {
  if (!row.contains(mode)) return "-";
  const Json& corrected = row.at(mode).at("corrected");
  return format_score(row.at(mode).at("score")) +
         (corrected.is_null() ? "" : " (" + format_score(corrected) + ")");
}

}  // namespace

std::string stats_text(const Json& result) {
  const Layout layout = layout_for(result);
  const Json& mutants = result.at("mutants");
  const bool has_subjects = mutants.front().at("subject") != mutants.back().at("subject");
  Rows table{layout.header};
  table[0].insert(table[0].begin(), "");
  for (const Json* row : originals_and_mutants(result)) {
    std::string label =
        (has_subjects ? text_of(row->at("subject")) + ": " : "") + text_of(row->at("label"));
    for (Names& cells : layout.rows(*row)) {
      cells.insert(cells.begin(), std::exchange(label, ""));
      table.push_back(std::move(cells));
    }
  }
  return fmt::format("{}\n{}\n{}\n", text_table(table, "<" + std::string(layout.alignment)),
                     describe_rule(result.at("settings")), layout.explanation);
}

std::string evaluation_text(const Json& result) {
  Rows table{{"model", text_of(result.at("metric_label")), "loss"}};
  for (const Json& model : result.at("instances")) {
    table.push_back({text_of(model.at("file")), format_metric(model.at("metric")),
                     format_metric(model.at("loss"))});
  }
  return fmt::format("{}\nWrote {}, for 'deepassay stats'.\n", text_table(table, "<>>"),
                     printable(text_of(result.at("output"))));
}

std::string dissertation_text(const Json& result) {
  std::string text;
  for (const Json& scores : result.at("scores")) {
    Rows table{{"operator"}};
    for (const auto& [name, row] : scores.at("operators").items()) table.push_back({name});
    table.push_back({"Overall"});
    for (const auto& [mode, overall] : scores.at("overall").items()) {
      table[0].push_back(mode);
      for (std::size_t i = 1; i + 1 < table.size(); ++i)
        table[i].push_back(score_cell(scores.at("operators").at(table[i][0]), mode));
      table.back().push_back(score_cell(scores.at("overall"), mode));
    }
    text += fmt::format("{}, {}{}\n{}Wrote {}\n\n", printable(text_of(scores.at("subject"))),
                        text_of(scores.at("criterion")),
                        scores.at("criterion") == "d_score" ? " (corrected for chance)" : "",
                        text_table(table, "<>>>"), printable(text_of(scores.at("file"))));
  }
  return text;
}

}  // namespace deepassay::report
