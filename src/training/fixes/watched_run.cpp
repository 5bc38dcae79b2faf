#include "training/fixes/watched_run.hpp"

namespace deepassay::diagnosis {

void Location::declare(Fields& fields) {
  fields.added("file", file, "The user's file, from the script's working folder");
  fields.added("line", line, "The line; for something that is missing, the one where it belongs");
  fields.if_present("cell", cell, "In a notebook, the cell in which that line is counted");
  fields.added("code", code, "The text of that line");
}

std::string Location::name() const {
  return file.value_or("") + (cell ? fmt::format(":cell {}", *cell) : "") +
         (line ? fmt::format(":{}", *line) : "");
}

void Remedy::declare(Fields& fields) {
  fields("name", name, "");
  fields("description", description, "");
  fields("value", value, "");
  fields("place", place, "");
  fields("cost", cost, "");
  fields("is_stronger", is_stronger, "");
}

void SetScore::declare(Fields& fields) {
  fields("value", value, "");
  fields("guess", guess, "");
  fields("error", error, "");
}

void Scores::declare(Fields& fields) {
  fields("train", train, "");
  fields("validation", validation, "");
  fields("test", test, "");
}

void SeenFinding::declare(Fields& fields) {
  fields("level", level, "");
  fields("check", check, "");
  fields("title", title, "");
  fields("evidence", evidence, "");
  fields("advice", advice, "");
  fields("places", places, "");
  fields("is_silenced", is_silenced, "");
  fields("fix", fix, "");
}

void PoorLearning::declare(Fields& fields) {
  fields("finding", finding, "");
  fields("target", target, "");
  fields("is_guessing", is_guessing, "");
  fields("is_explained", is_explained, "");
  fields("faults", faults, "");
  fields("remedies", remedies, "");
}

// A run that ended early lacks most of these.
void WatchedRun::declare(Fields& fields) {
  fields.added("framework", framework, "");
  fields.added("steps", steps, "");
  fields.added("is_complete", is_complete, "");
  fields.added("metric", metric, "");
  fields.added("scores", scores, "");
  fields.added("test_rows", test_rows, "");
  fields.added("test_is_validation", test_is_validation, "");
  fields.added("findings", findings, "");
  fields.added("learning", learning, "");
  fields.added("notes", notes, "");
  fields.added("failed_checks", failed_checks, "");
  fields.added("test_may_steer", test_may_steer, "");
}

}  // namespace deepassay::diagnosis
