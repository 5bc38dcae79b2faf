#pragma once

#include "core/fields.hpp"
#include "project/program/program.hpp"

namespace deepassay {

/// Completes a script's Program with what it trains, on which data and from which files. That takes
/// a run of the script, unless the store has one from the same files and environment variables. If
/// the engine is to be tried, the run also saves the model. Throws InputError if the script does
/// not work under the hook.
void survey_script(Program& program);

/// A fault that the hook saw in the script's own run.
struct SeenFault {
  std::string check;
  std::string reason;
  std::optional<std::string> file;
  std::optional<int> line;
  /// In a notebook, `line` counts within this cell.
  std::optional<int> cell;

  void declare(Fields& fields);
  /// Returns the reason, after "FILE:LINE: " or "FILE:cell CELL:LINE: " if those are known.
  std::string describe() const;
};

/// The parts of a survey that the user is told about. It is empty for a command.
struct SurveySummary {
  std::string framework;
  /// This maps the name of each set to its number of rows.
  Keyed<std::size_t> rows;
  Names notes;
  std::vector<SeenFault> faults;
};

SurveySummary summarize_survey(const Program& program);

}  // namespace deepassay
