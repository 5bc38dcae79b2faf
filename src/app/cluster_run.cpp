#include "app/cluster_run.hpp"

#include <iostream>

#include "app/failure.hpp"
#include "app/publish.hpp"
#include "core/hash.hpp"
#include "training/runners/slurm/whole_command.hpp"

namespace deepassay::app {
namespace {

struct DetachedResult final : Result {
  std::string id;
  Path folder;

  std::string kind() const override { return "detached"; }
  void declare_fields(Fields& fields) override {
    fields("id", id, "The run, as `status` and `cancel` name it");
    fields("folder", folder, "Where its logs are");
  }
  report::Document document() const override {
    return report::Document().say(
        fmt::format("Slurm carries on run {} and writes its results, so you can log out. "
                    "'deepassay status' shows how far it is.",
                    id));
  }
};

Exit run_and_publish(const Command& command, Context& context) {
  if (context.options().uses_slurm && command.on_cluster == Command::OnCluster::one_task)
    return run_as_one_task(command, context);
  const Outcome outcome = command.run(context);
  if (outcome.result) publish(context, *outcome.result);
  if (!outcome.complaint.empty()) std::cerr << printable(outcome.complaint) << '\n';
  return outcome.exit;
}

}  // namespace

Exit run_as_one_task(const Command& command, Context& context) {
  if (command.train_ahead != nullptr) command.train_ahead(context);
  // The project file is only hashed here, so the limit is set far above any real one.
  constexpr std::size_t any_size = 1'000'000'000;
  const Path& project = context.options().project_file;
  const std::string key = digest_of(exists(project) ? read_file(project, any_size) : "");
  const auto [status, output] = cluster::run_as_one_task(context.supervisor(), key, std::cerr);
  std::cout << output << std::flush;
  return static_cast<Exit>(status);
}

Exit see_through(const Command& command, Context& context) {
  const auto record = [&](Exit exit, const std::string& message) {
    if (cluster::Supervisor* supervisor = context.started_supervisor())
      supervisor->finish(static_cast<int>(exit), message);
    return exit;
  };
  const auto is_started_by_hand = [&] {
    return context.started_supervisor() != nullptr && !context.started_supervisor()->is_a_job();
  };
  try {
    context.carry_on_slurm_run();
    return record(run_and_publish(command, context), "");
  } catch (const cluster::HandedOver&) {
    if (!is_started_by_hand()) return Exit::done;
    DetachedResult result;
    result.id = context.started_supervisor()->ledger().id();
    result.folder = context.started_supervisor()->ledger().folder();
    print_result(context.arguments(), result);
    return Exit::done;
  } catch (const Interrupted&) {
    if (is_started_by_hand()) std::cerr << "Slurm's tasks go on; 'deepassay cancel' stops them.\n";
    throw;
  } catch (const std::exception& error) {
    record(exit_for(error), message_for(error));
    throw;
  }
}

ResultKind detached_kind() { return result_kind<DetachedResult>(); }

}  // namespace deepassay::app
