#include "cli/placement.hpp"

#include "cli/campaign.hpp"
#include "cli/failure.hpp"
#include "training/runners/slurm/whole_command.hpp"
#include "core/hash.hpp"
#include "core/process/process.hpp"

namespace deepassay::cli {
namespace {

Setting project_or_nothing(const CommonFlags& flags) {
  return exists(flags.project_file()) ? read_project_file(flags.project_file()) : Setting();
}

cluster::Settings settings_of(const CommonFlags& flags) {
  const Setting file = project_or_nothing(flags);
  const Setting* section = file.find("slurm");
  cluster::Settings settings = cluster::read_settings(section != nullptr ? *section : Setting());
  if (flags.jobs) settings.cpus = *flags.jobs;
  if (flags.device.starts_with("cuda") && !settings.gpus) settings.gpus = "1";
  return settings;
}

}  // namespace

cluster::Supervisor& Placement::supervisor(const CommonFlags& flags) {
  if (supervisor_ && is_configured_) return *supervisor_;
  cluster::Settings settings = settings_of(flags);
  if (!supervisor_) {
    const Store checked(flags.store_folder());
    Names words = flags.words;
    std::erase(words, "--detach");
    supervisor_.emplace(
        cluster::Ledger::of(flags.store_folder(), words, std::filesystem::current_path()), words,
        flags.detach);
  }
  supervisor_->configure(std::move(settings));
  is_configured_ = true;
  return *supervisor_;
}

Exit Placement::report_detached(const CommonFlags& flags) const {
  if (!supervisor_ || supervisor_->is_a_job()) return Exit::done;
  const cluster::Ledger& ledger = supervisor_->ledger();
  print_result(flags,
               {{"format_version", result_format_version},
                {"kind", "detached"},
                {"id", ledger.id()},
                {"folder", ledger.folder().string()}},
               fmt::format("Slurm carries on run {} and writes its results, so you can log out. "
                           "'deepassay status' shows how far it is.\n",
                           ledger.id()));
  return Exit::done;
}

Exit Placement::see_through(const CommonFlags& flags, const std::function<Exit()>& command) {
  try {
    const std::string run = environment_value(cluster::run_variable);
    if (flags.uses_slurm() && !run.empty()) supervisor_.emplace(cluster::Ledger(run));
    const Exit exit = command();
    if (supervisor_) supervisor_->finish(static_cast<int>(exit), "");
    return exit;
  } catch (const cluster::HandedOver&) {
    return report_detached(flags);
  } catch (const Interrupted&) {
    if (supervisor_ && !supervisor_->is_a_job())
      std::cerr << "Slurm's tasks go on; 'deepassay cancel' stops them.\n";
    throw;
  } catch (const std::exception& error) {
    if (supervisor_) supervisor_->finish(static_cast<int>(exit_for(error)), message_for(error));
    throw;
  }
}

Exit run_as_task(const CommonFlags& common) {
  constexpr std::size_t any_size = 1'000'000'000;
  const Path project = common.project_file();
  const std::string key = digest_of(exists(project) ? read_file(project, any_size) : "");
  const auto [status, output] =
      cluster::run_as_one_task(common.placement->supervisor(common), key, std::cerr);
  std::cout << output << std::flush;
  return static_cast<Exit>(status);
}

void train_ahead(const CommonFlags& common, const MutateFlags& campaign, bool is_plain) {
  Session session(common, Purpose::as_data_allow);
  mutation::Settings settings = campaign_settings(session, campaign);
  if (is_plain) {
    settings.early_stop = false;
    settings.pool.reset();
  }
  if (!session.subject().has_training_set) return;
  mutation::Plan plan(session.subject(), std::move(settings));
  try {
    mutation::train_campaign(plan, session.runner());
  } catch (const mutation::UnusableOriginal&) {
    return;  // The later command says so in its own way.
  }
}

Exit run_as_task_after(const CommonFlags& common, const MutateFlags& campaign, bool is_plain) {
  train_ahead(common, campaign, is_plain);
  return run_as_task(common);
}

}  // namespace deepassay::cli
