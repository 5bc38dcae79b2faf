#pragma once

#include <map>

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

/// A table or a comparison of a study, in words and digits.
struct StudyTable {
  std::string name;
  std::string title;
  /// How to read it.
  std::string caption;
  /// Headed by the column names, of which the first few hold labels.
  std::vector<Names> lines;
  std::size_t label_columns = 0;

  /// With '<' or '>' for each column.
  std::string alignment() const;
};

std::size_t failed_runs(const Json& result);

/// The tables, and then the comparisons.
std::vector<StudyTable> study_tables(const Json& result);

/// Empty if the table has no numbers, or wants no figure.
std::string study_figure(const Json& table);

std::string study_text(const Json& result);
std::string study_plan_text(const Json& result);
std::string study_html(const Json& result);

/// By path: the tidy CSV, each table in LaTeX and Markdown, and each figure.
std::map<std::string, std::string> study_files(const Json& result);

}  // namespace deepassay::report
