#include "report/cluster.hpp"

#include <fmt/format.h>

#include "report/table.hpp"

namespace deepassay::report {
namespace {

std::string activity(const Json& run) {
  if (run.at("state") != "running") {
    const std::string message = run.at("message");
    if (run.at("exit_status").is_null()) return "";
    return fmt::format("  Exit status {}{}\n", run.at("exit_status").get<int>(),
                       message.empty() ? "" : ": " + printable(message));
  }
  Names tasks;
  for (const auto& [state, count] : run.at("tasks").items())
    tasks.push_back(fmt::format("{} {}", count.get<std::size_t>(), state));
  std::string text;
  if (!tasks.empty()) {
    text = fmt::format("  At {}: {} left; tasks: {}\n", printable(run.value("stage", "the start")),
                       count_of(run.at("jobs_left"), "job"), join_words(tasks));
  }
  if (!run.at("waiting_for").empty())
    text += fmt::format("  Waiting for: {}\n", printable(join_words(run.at("waiting_for"))));
  if (run.at("detached") == false)
    text += "  It is not detached: if its command was stopped, run that again.\n";
  return text;
}

}  // namespace

std::string status_text(const Json& result) {
  if (result.at("runs").empty()) {
    return fmt::format("No command has used Slurm with the store {}.\n",
                       printable(result.at("store").get<std::string>()));
  }
  std::string text;
  for (const Json& run : result.at("runs")) {
    text += fmt::format("{} {}: {}\n{}  Logs: {}\n", run.at("id").get<std::string>(),
                        printable(run.at("state").get<std::string>()),
                        printable(run.at("command").get<std::string>()), activity(run),
                        printable(run.at("folder").get<std::string>()));
  }
  return text;
}

std::string store_list_text(const Json& result) {
  std::vector<Names> rows{{"Subject", "Instances", "With weights", "Size", "Last written", "CPU"}};
  for (const Json& subject : result.at("subjects")) {
    rows.push_back({subject.at("id").is_null() ? "unknown" : subject.at("id"),
                    subject.at("instances").dump(), subject.at("with_weights").dump(),
                    format_bytes(subject.at("bytes")), subject.at("last_written"),
                    printable(join_words(subject.at("cpus")))});
  }
  const Json& other = result.at("other");
  return fmt::format(
      "{}: {} in {}\n{}{}", printable(result.at("store").get<std::string>()),
      format_bytes(result.at("bytes")), count_of(result.at("entries"), "entry", "entries"),
      rows.size() > 1 ? text_table(rows, "<>>><<") : "",
      other.at("entries") == 0 ? ""
                               : fmt::format("Trials, helper models and features: {} in {}\n",
                                             format_bytes(other.at("bytes")),
                                             count_of(other.at("entries"), "entry", "entries")));
}

std::string store_check_text(const Json& result) {
  constexpr std::size_t most_named = 20;
  const Names damaged = result.at("damaged");
  std::string text;
  for (std::size_t i = 0; i < std::min(most_named, damaged.size()); ++i)
    text += fmt::format("damaged: {}\n", printable(damaged[i]));
  const std::string all = count_of(result.at("entries"), "entry", "entries");
  if (damaged.empty()) return fmt::format("Checked {}; none is damaged.\n", all);
  return text + fmt::format(
                    "Checked {}; {} damaged. A command that needs one computes it again, and "
                    "'deepassay store prune' removes them.\n",
                    all, damaged.size());
}

}  // namespace deepassay::report
