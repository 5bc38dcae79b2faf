#include "report/finding.hpp"

#include <algorithm>

namespace deepassay::report {

std::string Finding::place() const {
  return file.value_or("") + (cell ? fmt::format(":cell {}", *cell) : "") +
         (line ? fmt::format(":{}", *line) : "");
}

void Example::declare(Fields& fields) {
  fields("row", row, "Its row of the set, or that of its seed");
  fields("caption", caption, "Its label and what was made of it");
  fields.if_present("png", png, "For an image, a small copy in base 64");
  fields.if_present("seed_png", seed_png, "For a new image, its seed");
  fields.if_present("text", text,
                    "The start of a text, how one was edited, or some of a row's values");
}

void Finding::declare(Fields& fields) {
  fields("level", level,
         "A fault is shown, an open question could hide one, a weakness is worth work, and a note "
         "needs none");
  fields("kind", kind, "The kind of the result that has the details");
  fields("title", title, "What was found, in one sentence");
  fields("details", details, "The evidence");
  fields("next", next, "What to do about it");
  fields.if_present("file", file, "The user's file that it is about, if that is known");
  fields.if_present("line", line, "The line of that file");
  fields.if_present("cell", cell, "In a notebook, the cell in which that line is counted");
  fields.if_present("code", code, "The text of that line");
  fields.if_present("command", command, "A line to copy for that next step");
  fields.added("examples", examples, "Inputs that show it");
}

Findings ranked(Findings findings) {
  // A finding must stay readable in a terminal and a pull request. Its result has the rest.
  constexpr std::size_t most_details = 4;
  for (Finding& finding : findings) {
    if (!finding.title.ends_with('.')) finding.title += '.';
    if (const std::size_t count = finding.details.size(); count > most_details) {
      finding.details.resize(most_details - 1);
      finding.details.push_back(fmt::format("And {} more.", count - finding.details.size()));
    }
  }
  std::map<std::string, std::size_t> seen;
  std::multimap<std::pair<Level, std::size_t>, Finding> ordered;
  for (Finding& finding : findings) {
    const std::pair place(finding.level, finding.check.empty() ? 0 : seen[finding.check]++);
    ordered.emplace(place, std::move(finding));
  }
  findings.clear();
  for (auto& [place, finding] : ordered) findings.push_back(std::move(finding));
  return findings;
}

FirstFindings first_findings(Findings findings) {
  constexpr std::size_t most_first = 5;
  FirstFindings parted;
  for (Finding& finding : findings) {
    const bool is_first = finding.level != Level::note && parted.first.size() < most_first;
    (is_first ? parted.first : parted.others).push_back(std::move(finding));
  }
  return parted;
}

void advise(Findings& findings, std::string_view check, const std::string& next,
            const std::optional<std::string>& command) {
  for (Finding& finding : findings) {
    if (finding.check != check) continue;
    finding.next = next;
    finding.command = command;
  }
}

}  // namespace deepassay::report
