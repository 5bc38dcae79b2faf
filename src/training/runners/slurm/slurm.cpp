#include "training/runners/slurm/slurm.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/process/tool.hpp"
#include "core/stopwatch.hpp"

namespace deepassay::cluster {
namespace {

/// A busy controller can take minutes to answer, and one that restarts is away for longer.
constexpr double answer_seconds = 300;
constexpr double longest_absence_seconds = 1800;

ToolResult run_slurm_tool(const Names& words) {
  // A filter that users keep for their own listings would make our jobs look lost.
  static const Names withheld{"SQUEUE_ACCOUNT",   "SQUEUE_PARTITION",  "SQUEUE_QOS",
                              "SQUEUE_NAMES",     "SQUEUE_USERS",      "SQUEUE_LICENSES",
                              "SQUEUE_FORMAT2",   "SBATCH_WAIT",       "SCANCEL_INTERACTIVE",
                              "SCANCEL_STATE",    "SCANCEL_PARTITION", "SCANCEL_ACCOUNT",
                              "SCANCEL_QOS",      "SCANCEL_NAME",      "SCANCEL_WCKEY",
                              "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS"};
  return run_tool(words, "this needs Slurm, as on a cluster's login node", answer_seconds,
                  withheld);
}

bool mentions(const ToolResult& result, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return result.output.find(phrase) != std::string::npos;
  });
}

bool is_transient(const ToolResult& failure) {
  return mentions(failure, {"Unable to contact slurm controller", "timed out", "Zero Bytes",
                            "temporarily un", "in standby mode", "Unexpected message received"});
}

[[noreturn]] void fail(const std::string& command, const ToolResult& result) {
  std::string message(trim(result.output.substr(0, 1000)));
  std::ranges::replace(message, '\n', ' ');
  throw RunError("{} failed: {}", command, message);
}

std::string run_until_answered(const Names& words) {
  const Stopwatch watch;
  while (true) {
    const ToolResult result = run_slurm_tool(words);
    if (result.succeeded) return result.output;
    if (!is_transient(result) || watch.seconds() > longest_absence_seconds) fail(words[0], result);
    pause_for(std::clamp(watch.seconds() / 4, 1.0, 60.0));
  }
}

std::size_t leading_number(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

/// The text is in lower case, since Slurm reads its options in any.
std::string site_settings() {
  return to_lower(run_until_answered(Names{"scontrol", "show", "config"}));
}

/// Reads a line such as "maxarraysize = 1001". It returns an empty text if there is none.
std::string_view value_in(std::string_view settings, const std::string& name) {
  const std::size_t at = settings.find("\n" + name + " ");
  if (at == std::string_view::npos) return {};
  const std::string_view line = settings.substr(at + 1, settings.find('\n', at + 1) - at - 1);
  return trim(line.substr(line.find('=') + 1));
}

}  // namespace

// The final states of squeue(1). Any other, such as SUSPENDED or COMPLETING, may still write.
bool QueuedJob::is_alive() const {
  static const std::set<std::string> final_states{
      "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
      "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  return !final_states.contains(state);
}

std::vector<QueuedJob> read_queue() {
  std::istringstream lines(run_until_answered({"squeue", "--me", "--all", "--array", "--noheader",
                                               "--states=all", "--format=job|%F|%K|%T|%r|%j"}));
  std::vector<QueuedJob> jobs;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("job|")) continue;
    std::istringstream fields(line.substr(4));
    const auto next = [&] {
      std::string field;
      std::getline(fields, field, '|');
      return field;
    };
    QueuedJob& job = jobs.emplace_back();
    job.id = next();
    job.task = leading_number(next());
    job.state = next();
    job.reason = next();
    job.name = next();
  }
  return jobs;
}

std::size_t max_array_size() {
  const std::string settings = site_settings();
  std::size_t most = leading_number(value_in(settings, "maxarraysize"));
  // MaxArraySize bounds the tasks' numbers, and a site may bound their count more tightly.
  constexpr std::string_view option = "max_array_tasks=";
  const std::string_view scheduler = value_in(settings, "schedulerparameters");
  if (const std::size_t at = scheduler.find(option); at != std::string_view::npos)
    most = std::min(most, leading_number(scheduler.substr(at + option.size())));
  return std::max<std::size_t>(1, most);
}

bool enforces_accounts() {
  const std::string settings = site_settings();
  return value_in(settings, "accountingstorageenforce").find("associations") !=
         std::string_view::npos;
}

bool is_any_job_running() {
  return run_until_answered(
             {"squeue", "--all", "--noheader", "--states=running", "--format=job|%i"})
             .find("job|") != std::string::npos;
}

SubmitAnswer submit(const std::string& name, const Path& script, const Names& flags) {
  Names words{"sbatch", "--nodes=1", "--ntasks=1", "--no-requeue", "--open-mode=append"};
  words.push_back("--job-name=" + name);
  words.push_back("--chdir=" + script.parent_path().string());
  std::ranges::copy(flags, std::back_inserter(words));
  words.push_back(script.string());
  const ToolResult result = run_slurm_tool(words);
  if (result.succeeded) return SubmitAnswer::accepted;
  if (mentions(result, {"MaxSubmit", "GrpSubmit"})) return SubmitAnswer::over_limit;
  if (is_transient(result)) return SubmitAnswer::unknown;
  fail("sbatch", result);
}

void cancel_jobs(const Names& ids) {
  if (ids.empty()) return;
  Names words{"scancel", "--quiet"};
  words.insert(words.end(), ids.begin(), ids.end());
  run_until_answered(words);
}

}  // namespace deepassay::cluster
