// A study for the terminal, as a page, and as files for a paper.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/folder.hpp"
#include "embedded/study_page.hpp"
#include "formats/base64.hpp"
#include "formats/bytes.hpp"
#include "formats/csv_output.hpp"
#include "report/ci_files.hpp"
#include "report/findings.hpp"
#include "report/page.hpp"
#include "report/study.hpp"
#include "report/table.hpp"
#include "report/template.hpp"

namespace deepassay::report {
namespace {

std::string study_headline(const Json& result) {
  const Json& size = result.at("size");
  return text_of(result.at("title")) + (size.is_null() ? "" : " (" + text_of(size) + ")");
}

std::string progress_of(const Json& result) {
  const std::size_t done = result.at("runs").size() - failed_runs(result);
  return fmt::format("{} of {} done, with {}.", done, count_of(result.at("runs").size(), "run"),
                     count_of(result.at("observations").size(), "observation"));
}

Names problems_of(const Json& result) {
  Names problems = result.at("warnings");
  for (const Json& run : result.at("runs")) {
    if (run.at("status") != "done")
      problems.push_back(
          fmt::format("{} failed: {}", text_of(run.at("name")), text_of(run.at("reason"))));
  }
  return problems;
}

std::string latex_text(const std::string& text) {
  static const std::map<char, std::string> words{{'\\', "\\textbackslash{}"},
                                                 {'~', "\\textasciitilde{}"},
                                                 {'^', "\\textasciicircum{}"},
                                                 {'<', "\\textless{}"},
                                                 {'>', "\\textgreater{}"},
                                                 {'|', "\\textbar{}"},
                                                 {'[', "{[}"},
                                                 {'*', "{*}"}};
  std::string escaped;
  for (const char letter : legible(text)) {
    if (std::string_view("&%$#_{}").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += words.contains(letter) ? words.at(letter) : std::string(1, letter);
  }
  return escaped;
}

std::string latex_table(const StudyTable& table) {
  std::string columns = table.alignment();
  std::ranges::replace(columns, '<', 'l');
  std::ranges::replace(columns, '>', 'r');
  std::string text = fmt::format(
      "% Needs the package booktabs.\n\\begin{{table}}\n\\centering\n\\caption{{{}}}\n"
      "\\begin{{tabular}}{{{}}}\n\\toprule\n",
      latex_text(std::string(trim(table.title + ". " + table.caption))), columns);
  for (const Names& line : table.lines) {
    Names cells = line;
    std::ranges::transform(line, cells.begin(), latex_text);
    text += fmt::format("{} \\\\\n{}", fmt::join(cells, " & "),
                        &line == table.lines.data() ? "\\midrule\n" : "");
  }
  return text + "\\bottomrule\n\\end{tabular}\n\\end{table}\n";
}

std::string tidy_csv(const Json& result) {
  const Names factors = result.at("factors");
  const auto cell = [](const std::string& text) {
    return parse_number(text) ? text : csv_text(text);
  };
  std::string table = fmt::format("{},value\n", fmt::join(factors, ","));
  for (const Json& observation : result.at("observations")) {
    for (const std::string& factor : factors) table += cell(observation.value(factor, "")) + ",";
    const Json& value = observation.at("value");
    table += (value.is_string() ? cell(value) : to_text(value)) + "\n";
  }
  return table;
}

}  // namespace

std::string study_text(const Json& result) {
  std::string text = fmt::format("\n{}\n{}\n", printable(study_headline(result)), progress_of(result));
  for (const StudyTable& table : study_tables(result)) {
    text +=
        fmt::format("\n{}\n{}", printable(table.title), text_table(table.lines, table.alignment()));
    if (!table.caption.empty()) text += "  " + printable(table.caption) + "\n";
  }
  for (const Names& sentences : {result.at("notes").get<Names>(), problems_of(result)}) {
    if (!sentences.empty()) text += "\n";
    for (const std::string& sentence : sentences) text += "- " + printable(sentence) + "\n";
  }
  return text + "\n";
}

std::string study_plan_text(const Json& result) {
  std::vector<Names> lines;
  for (const Json& run : result.at("runs")) lines.push_back({run.at("name"), run.at("command")});
  return fmt::format("{}{}: {}.\n", text_table(lines, "<<"), printable(study_headline(result)),
                     count_of(lines.size(), "run"));
}

std::string study_html(const Json& result) {
  Json page{{"version", result.at("deepassay_version")}, {"headline", study_headline(result)},
            {"progress", progress_of(result)},           {"notes", result.at("notes")},
            {"problems", problems_of(result)},           {"sections", Json::array()}};
  const Json& tables = result.at("tables");
  for (const StudyTable& table : study_tables(result)) {
    const std::size_t index = page["sections"].size();
    page["sections"].push_back(
        {{"title", table.title},
         {"caption", table.caption},
         {"lines", table.lines},
         {"svg", to_base64(index < tables.size() ? study_figure(tables[index]) : "")}});
  }
  return render_page("study", embedded::study_page, std::move(page));
}

std::map<std::string, std::string> study_files(const Json& result) {
  std::map<std::string, std::string> files{{"study.csv", tidy_csv(result)}};
  for (const StudyTable& table : study_tables(result)) {
    const std::string stem = "tables/" + as_file_name(table.name);
    files[stem + ".tex"] = latex_table(table);
    files[stem + ".md"] = markdown_text(std::string(trim(table.title + ". " + table.caption))) +
                          "\n" + markdown_table(table.lines);
  }
  for (const Json& table : result.at("tables")) {
    if (std::string svg = study_figure(table); !svg.empty())
      files["figures/" + as_file_name(table.at("name")) + ".svg"] = std::move(svg);
  }
  return files;
}

}  // namespace deepassay::report
