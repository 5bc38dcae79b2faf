#include "project/program/variables.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/process/process.hpp"

namespace deepassay {
namespace {

/// We set these, or they only say where a job runs. If they were part of a key, each node of a
/// cluster would compute another one.
constexpr std::array placing{"DEEPASSAY_*",
                             "PWD",
                             "OLDPWD",
                             "TMPDIR",
                             "HOSTNAME",
                             "SHLVL",
                             "_",
                             "SLURMD_*",
                             "*_VISIBLE_DEVICES",
                             "GPU_DEVICE_ORDINAL"};

constexpr std::array incidental{
    "PATH",          "LD_*",           "PYTHONPATH", "MANPATH",   "HOME",
    "USER",          "USERNAME",       "LOGNAME",    "MAIL",      "SHELL",
    "TERM",          "TERM_*",         "COLORTERM",  "NO_COLOR",  "COLUMNS",
    "LINES",         "LS_COLORS",      "LANG",       "LANGUAGE",  "LC_*",
    "*DISPLAY",      "TEMP",           "TMP",        "SSH_*",     "TMUX*",
    "STY",           "WINDOWID",       "XDG_*",      "DBUS_*",    "VSCODE_*",
    "JPY_*",         "CONDA_*",        "MAMBA_*",    "PYTEST_*",  "CI",
    "CI_*",          "GITHUB_*",       "RUNNER_*",   "ACTIONS_*", "BUILD_*",
    "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_*",  "SLURM_*",   "SBATCH_*",
    "HOST",          "ENVIRONMENT"};

bool matches_any(const std::string& name, const auto& patterns) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

}  // namespace

Names variable_names() {
  Names names;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

bool is_incidental(const std::string& name) { return matches_any(name, incidental); }

Names withheld_variables() {
  Names names = variable_names();
  const bool is_our_task = std::ranges::any_of(
      names, [](const std::string& name) { return name.starts_with("DEEPASSAY_SLURM_"); });
  std::erase_if(names, [&](const std::string& name) {
    return !is_our_task || (!name.starts_with("SLURM_") && name != "ENVIRONMENT");
  });
  return names;
}

std::string digest_of_variables(const Names& names) {
  const Names set = variable_names();
  const Names withheld = withheld_variables();
  const auto ours = repeatable_environment();
  std::string parts;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    if (std::ranges::count(withheld, name) > 0 || ours.contains(name) || matches_any(name, placing))
      continue;
    note_variable(name);
    if (std::ranges::count(set, name) > 0)
      parts += name + digest_of(environment_value(name.c_str()));
  }
  return parts.empty() ? "" : digest_of(parts);
}

}  // namespace deepassay
