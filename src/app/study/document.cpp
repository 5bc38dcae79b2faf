// Presents a study in the terminal, as a page, and as files for a paper.
#include "app/study/presentation.hpp"
#include "core/folder.hpp"
#include "formats/bytes.hpp"
#include "formats/csv_output.hpp"
#include "report/render.hpp"

namespace deepassay::study {
namespace {

std::string escape_latex(const std::string& text) {
  static const std::map<char, std::string> words{{'\\', "\\textbackslash{}"},
                                                 {'~', "\\textasciitilde{}"},
                                                 {'^', "\\textasciicircum{}"},
                                                 {'<', "\\textless{}"},
                                                 {'>', "\\textgreater{}"},
                                                 {'|', "\\textbar{}"},
                                                 {'[', "{[}"},
                                                 {'*', "{*}"}};
  std::string escaped;
  for (const char letter : report::legible(text)) {
    if (std::string_view("&%$#_{}").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += words.contains(letter) ? words.at(letter) : std::string(1, letter);
  }
  return escaped;
}

std::string latex_row(const std::vector<report::Text>& cells) {
  std::string text;
  for (const report::Text& cell : cells)
    text += (&cell == cells.data() ? "" : " & ") + escape_latex(cell.plain());
  return text + " \\\\\n";
}

std::string latex_table(const report::Table& table, const std::string& caption) {
  std::string columns;
  for (const char side : table.alignment) columns += side == '<' ? 'l' : 'r';
  std::string text = fmt::format(
      "% Needs the package booktabs.\n\\begin{{table}}\n\\centering\n\\caption{{{}}}\n"
      "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n",
      escape_latex(caption), columns, latex_row({table.header.begin(), table.header.end()}));
  for (const std::vector<report::Text>& row : table.rows) text += latex_row(row);
  return text + "\\bottomrule\n\\end{tabular}\n\\end{table}\n";
}

std::string tidy_csv(const StudyResult& result) {
  const auto cell = [](const std::string& text) {
    return parse_number(text) ? text : csv_text(text);
  };
  std::string table;
  for (const std::string& factor : result.factors) table += factor + ",";
  table += "value\n";
  for (const StudyObservation& observation : result.observations) {
    for (const std::string& factor : result.factors) table += cell(observation.level(factor)) + ",";
    const Json& value = observation.value;
    table += (value.is_string() ? cell(value) : to_text(value)) + "\n";
  }
  return table;
}

}  // namespace

report::Document StudyPlan::document() const {
  report::Table table({}, "<<");
  for (const ListedRun& run : runs) table.add({run.name, run.command});
  return report::Document().add(table).say(
      fmt::format("The study '{}' has {}.", title_with_size(), count_of(runs.size(), "run")));
}

report::Document StudyResult::document() const {
  report::List problems;
  for (const std::string& warning : warnings)
    problems.items.emplace_back(warning, report::Style::bad);
  for (const auto& [run, status, reason] : runs) {
    if (status == EndedRun::Status::failed)
      problems.items.emplace_back(run.name + " failed: " + reason.value_or(""), report::Style::bad);
  }
  report::Document document{.topic = "study", .headline = title_with_size()};
  document.add_summary(report::Paragraph{title_with_size()})
      .say(fmt::format("{} of {} done, with {}.", runs.size() - failed_runs(),
                       count_of(runs.size(), "run"), count_of(observations.size(), "observation")))
      .add_detail(problems)
      .add_detail(report::List(notes));
  std::size_t index = 0;
  for (const PrintedTable& printed : printed_tables(*this)) {
    document.add(report::Heading{printed.title})
        .add(printed.table)
        .say({printed.caption, report::Style::faint});
    if (const auto figure = index < tables.size() ? table_figure(tables[index++]) : std::nullopt)
      document.add(figure->chart(report::Chart::Width::wide));
  }
  // The terminal prints the notes and problems last, where they stay in sight.
  return document.say("").add_summary(report::List(notes)).add_summary(problems);
}

OutputFiles StudyResult::files() const {
  OutputFiles all{{"study.csv", tidy_csv(*this)}};
  for (const PrintedTable& printed : printed_tables(*this)) {
    const std::string stem = "tables/" + as_file_name(printed.name);
    const std::string caption(trim(printed.title + ". " + printed.caption));
    all[stem + ".tex"] = latex_table(printed.table, caption);
    all[stem + ".md"] =
        report::escape_markdown(caption) + "\n\n" + report::markdown_table(printed.table);
  }
  for (const SummaryTable& table : tables) {
    if (const auto figure = table_figure(table))
      all["figures/" + as_file_name(table.name) + ".svg"] = figure->svg();
  }
  return all;
}

}  // namespace deepassay::study
