#include "methods/common_options.hpp"

#include <charconv>
#include <iostream>

#include "core/platform.hpp"
#include "core/process/process.hpp"
#include "core/registry.hpp"
#include "training/runners/slurm/supervisor.hpp"

namespace deepassay {
namespace {

/// A larger value of --jobs is almost surely a typing error, and would start as many threads.
constexpr int most_jobs = 4096;
/// Each job keeps its own activations in the GPU's memory, and they share its compute.
constexpr int default_jobs_on_a_gpu = 4;

}  // namespace

Options common_options() {
  return {
      flag_option("-p,--project", "FILE", "The project file [deepassay.yaml]"),
      flag_option("--project-folder", "DIR", "Where its paths start [the folder of that file]"),
      flag_option("--out", "DIR",
                  "Results and the report [deepassay-out, beside the project file]"),
      flag_option("--store", "DIR", "Trained instances [.deepassay, beside the project file]"),
      flag_option("-j,--jobs", "N", "Instances trained at once [one for each core]")
          .between(1, most_jobs),
      flag_option("--seed", "N", "Overrides the project's seed").between(0, std::int64_t{1} << 53U),
      flag_option("--device", "DEVICE", "cpu or cuda[:N] [cpu]"),
      flag_option("--compat", "TOOL",
                  "Give the numbers of deepcrime, dissertation, pmt or deepfault"),
      flag_option("--keep-weights", "WHOSE", "Store the weights of all, originals or none [all]")
          .one_of({"all", "originals", "none"}),
      flag_option("--json", "", "Print the result as one JSON document")};
}

Options runner_options() {
  return {flag_option("--runner", "local|slurm", "Where the work is done [local]")
              .one_of({"local", "slurm"}),
          flag_option("--detach", "", "Let Slurm carry on, so that you can log out")};
}

CommonOptions::CommonOptions(const Arguments& arguments)
    : project_file(arguments.path("--project").value_or("deepassay.yaml")),
      project_folder(arguments.path("--project-folder").value_or(project_file.parent_path())),
      out_folder(arguments.path("--out").value_or(project_file.parent_path() / "deepassay-out")),
      store_folder(arguments.path("--store").value_or(project_file.parent_path() / ".deepassay")),
      device(arguments.value("--device").value_or("cpu")),
      uses_slurm(arguments.value("--runner") == "slurm" &&
                 environment_value(cluster::task_variable).empty()),
      arguments_(arguments) {}

std::optional<int> CommonOptions::jobs() const {
  const std::optional<std::int64_t> given = arguments_.integer("--jobs");
  return given ? std::optional(static_cast<int>(*given)) : std::nullopt;
}

std::optional<std::int64_t> CommonOptions::seed() const { return arguments_.integer("--seed"); }

int CommonOptions::workers() const {
  if (const std::optional<int> given = jobs()) return *given;
  // Some sites do not confine a task to the cores that it asked for.
  const std::string granted = environment_value("SLURM_CPUS_PER_TASK");
  int cores = usable_cores();
  std::from_chars(granted.data(), granted.data() + granted.size(), cores);
  const int most = device == "cpu" ? most_jobs : default_jobs_on_a_gpu;
  return std::clamp(cores, 1, std::min(usable_cores(), most));
}

Conventions CommonOptions::conventions() const {
  const std::optional<std::string> tool = arguments_.value("--compat");
  return tool ? get_named(published_conventions(), to_lower(*tool), "--compat tool")
              : Conventions();
}

ProgramHost CommonOptions::program_host() const {
  return {store_folder, [](const std::string& news) { std::cerr << news << '\n'; }};
}

}  // namespace deepassay
