#include "training/runners/slurm/settings.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "project/choices.hpp"

namespace deepassay::cluster {
namespace {

bool matches(const Setting& given, const char* pattern) {
  return given.text().size() < 100 &&
         std::regex_match(given.text(), std::regex(pattern, std::regex::icase));
}

/// Slurm reads 30 as minutes and 4:00 as seconds past four minutes, which people seldom mean.
std::string read_time(const Setting& given) {
  if (matches(given, R"(\d+:\d\d:\d\d|\d+-\d+(:\d\d){0,2})")) return given.text();
  if (!matches(given, R"([\d.]+ *[a-z]+)"))
    given.fail("{} is ambiguous; write it as 90m, 4h, 2d, 04:00:00 or 2-00", quote(given.text()));
  return format_number(std::ceil(read_seconds(given) / 60));
}

std::string read_memory(const Setting& given) {
  if (!matches(given, R"([1-9]\d* *[MGT](i?B)?)"))
    given.fail("{} is not a size such as 500M or 30G", quote(given.text()));
  const std::string& text = given.text();
  return text.substr(0, text.find_first_not_of("0123456789")) +
         static_cast<char>(std::toupper(text[text.find_first_not_of("0123456789 ")]));
}

std::string read_option(const Setting& given) {
  const std::string& flag = given.text();
  if (!flag.starts_with("--") || flag.find(' ') < flag.find('='))
    given.fail("write {} as one long flag of sbatch, such as --constraint=zen3", quote(flag));
  const Names ours{"--array", "--job-name",  "--output",     "--error", "--chdir",   "--wait",
                   "--wrap",  "--test-only", "--dependency", "--hold",  "--requeue", "--clusters"};
  if (std::ranges::count(ours, flag.substr(0, flag.find('='))) > 0)
    given.fail("{} would keep deepassay from following its jobs; leave it out", quote(flag));
  return flag;
}

}  // namespace

Names SlurmSettings::task_flags() const {
  Names all = supervisor_flags();
  all.insert(all.begin(), fmt::format("--cpus-per-task={}", cpus));
  return all;
}

// Supervisor jobs use no GPU, but many GPU partitions refuse a job without one, or hold it for
// ever.
Names SlurmSettings::supervisor_flags() const {
  Names all = flags;
  if (gpus) all.insert(all.begin(), "--gres=gpu:" + *gpus);
  return all;
}

Options slurm_keys() {
  return {
      key_option("partition", "The partition of every job [the site's]"),
      key_option("account", "The account of every job [the site's]"),
      key_option("qos", "The quality of service of every job [the site's]"),
      key_option("time",
                 "The time limit of one task, which must cover one training: 90m, 4h, 2d, 04:00:00 "
                 "or 2-00 [the site's]"),
      key_option("memory", "The memory of one task, with its unit [the site's]"),
      key_option("cpus",
                 "Cores of one task, each with a training of its own; --jobs overrides it [1]"),
      key_option("gpus", "GPUs of one task: 1 or a100:1 [1 with --device cuda]"),
      key_option("setup", "Lines for bash, run before each job; a line that fails ends the job"),
      key_option("options", "More flags of sbatch, such as --constraint=zen3"),
      key_option("max_tasks", "The most tasks in the queue at once, for this store [200]"),
      key_option("max_running", "The most tasks that run at once"),
      key_option("retries", "How often work is submitted again after its task was lost [3]"),
      key_option("min_task_time",
                 "Quick trainings are packed until a task should take this long [1m]")};
}

SlurmSettings read_settings(const Setting& section) {
  check_keys(section, slurm_keys());
  SlurmSettings settings;
  for (const char* key : {"partition", "account", "qos"}) {
    if (const Setting* given = section.find(key))
      settings.flags.push_back(fmt::format("--{}={}", key, given->text()));
  }
  if (const Setting* given = section.find("time"))
    settings.flags.push_back("--time=" + read_time(*given));
  if (const Setting* given = section.find("memory"))
    settings.flags.push_back("--mem=" + read_memory(*given));
  if (const Setting* given = section.find("options")) {
    for (const Setting& item : given->items()) settings.flags.push_back(read_option(item));
  }
  if (const Setting* given = section.find("gpus"); given != nullptr && !given->is("0")) {
    if (!matches(*given, R"(([\w.-]+:)?[1-9]\d*)"))
      given->fail("{} is not a count, or a type and a count such as a100:1", quote(given->text()));
    settings.gpus = given->text();
  }
  if (const Setting* given = section.find("cpus"))
    settings.cpus = static_cast<int>(given->integer(1, 4096));
  if (const Setting* given = section.find("setup")) settings.setup = given->texts();
  if (const Setting* given = section.find("max_tasks"))
    settings.max_tasks = given->integer(1, 100'000);
  if (const Setting* given = section.find("max_running"))
    settings.max_running = given->integer(1, 100'000);
  if (const Setting* given = section.find("retries")) settings.retries = given->integer(0, 100);
  if (const Setting* given = section.find("min_task_time"))
    settings.min_task_seconds = read_seconds(*given);
  return settings;
}

}  // namespace deepassay::cluster
