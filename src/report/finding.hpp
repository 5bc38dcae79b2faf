#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"

namespace deepassay::report {

/// A fault has been shown. An open question could hide one. A weakness is worth some work, and a
/// note needs none.
enum class Level : std::uint8_t { fault, open, weakness, note };

inline Names enum_names(Level) { return {"fault", "open", "weakness", "note"}; }

/// An input that is shown as evidence.
struct Example {
  std::size_t row = 0;
  std::string caption;
  std::optional<std::string> png;
  std::optional<std::string> seed_png;
  std::optional<std::string> text;

  void declare(Fields& fields);
};

/// One thing that the user should know, as the terminal, the page and the files for CI show it.
struct Finding {
  Level level = Level::note;
  /// Names what was looked for, so that a later step can change the advice. It is not saved.
  std::string check;
  std::string title;
  /// The evidence, in sentences.
  Names details;
  /// This tells the user what to do about the finding.
  std::string next;
  /// This is the kind of the saved result that holds the details, if there is one.
  std::optional<std::string> kind;
  /// The place in the user's code, if it is known.
  std::optional<std::string> file;
  std::optional<std::int64_t> line;
  /// In a notebook, `line` counts within this cell.
  std::optional<std::int64_t> cell;
  /// This is the text of that line.
  std::optional<std::string> code;
  /// The user can copy this line to take the next step.
  std::optional<std::string> command;
  /// The files for CI leave these out, since they hold the user's data.
  std::vector<Example> examples;

  /// Returns "train.py:12" or "train.ipynb:cell 3:12", or only the file if the line is unknown.
  /// `file` must be set.
  std::string place() const;

  void declare(Fields& fields);
};

using Findings = std::vector<Finding>;

/// Puts the gravest first. Within a level it keeps the order, but the first finding of each check
/// goes before any check's second. It ends each title with a full stop, and cuts long lists of
/// details.
Findings ranked(Findings findings);

struct FirstFindings {
  /// A reader sees these at once. They are at most five, and none is a note.
  Findings first;
  Findings others;
};

/// Parts findings that are ranked.
FirstFindings first_findings(Findings findings);

/// Changes the advice of the findings of `check`, if there are any.
void advise(Findings& findings, std::string_view check, const std::string& next,
            const std::optional<std::string>& command);

}  // namespace deepassay::report
