// The `store` commands.
#include "cli/session.hpp"
#include "training/runners/slurm/ledger.hpp"
#include "core/file_lock.hpp"
#include "report/cluster.hpp"
#include "training/store/store_care.hpp"
#include "project/choices.hpp"

namespace deepassay::cli {
namespace {

Json result_of(const CommonFlags& common, std::string_view kind, const Json& body) {
  Json result{{"format_version", result_format_version},
              {"kind", kind},
              {"store", common.store_folder().string()}};
  result.update(body);
  return result;
}

void forget_ended_runs(const Path& store) {
  for (const cluster::Ledger& ledger : cluster::Ledger::all_in(store)) {
    const FileLock lock(ledger.lock_file());
    if (!ledger.is_running() && !ledger.state().contains("left_tasks")) ledger.clear();
  }
}

}  // namespace

Exit run_store_list(const CommonFlags& common) {
  const Json result =
      result_of(common, "store_list", list_store(common.store_folder(), common.workers()));
  print_result(common, result, report::store_list_text(result));
  return Exit::done;
}

Exit run_store_verify(const CommonFlags& common) {
  const Json result =
      result_of(common, "store_check", verify_store(common.store_folder(), common.workers()));
  print_result(common, result, report::store_check_text(result));
  return result.at("damaged").empty() ? Exit::done : Exit::gate_failed;
}

Exit run_store_prune(const CommonFlags& common, const PruneFlags& flags) {
  Pruning pruning{.weights_only = flags.weights, .is_dry_run = flags.dry_run};
  if (flags.older_than) {
    const Setting given{Setting::Kind::scalar, "", *flags.older_than, {}, "--older-than"};
    // Read as seconds, a bare 30 would remove nearly everything.
    if (!given.text().empty() && std::isdigit(static_cast<unsigned char>(given.text().back())) != 0)
      given.fail("{} needs a unit, as in 30d or 12h", quote(given.text()));
    pruning.older_than_seconds = read_seconds(given);
  }
  if (flags.unused) {
    // A quick campaign reads the project without its training.
    for (const Purpose purpose : {Purpose::as_data_allow, Purpose::evaluation})
      pruning.kept_subjects.insert(subject_label(Session(common, purpose).subject()));
  }
  const Json result = result_of(common, "store_pruning",
                                prune_store(common.store_folder(), pruning, common.workers()));
  if (!flags.dry_run) forget_ended_runs(common.store_folder());
  print_result(common, result,
               fmt::format("{} {} ({}).\n", flags.dry_run ? "Would remove" : "Removed",
                           count_of(result.at("entries_removed"), "entry", "entries"),
                           format_bytes(result.at("bytes_freed"))));
  return Exit::done;
}

Exit run_store_merge(const CommonFlags& common, const std::vector<Path>& sources) {
  const Json result = result_of(common, "store_merge",
                                merge_stores(sources, common.store_folder(), common.workers()));
  if (const Names damaged = result.at("damaged"); !damaged.empty()) {
    print_warnings(
        {fmt::format("left out {}, such as {}",
                     count_of(damaged.size(), "damaged entry", "damaged entries"), damaged[0])});
  }
  print_result(common, result,
               fmt::format("Copied {} into {}, which had {} already.\n",
                           count_of(result.at("entries_copied"), "entry", "entries"),
                           printable(common.store_folder().string()),
                           result.at("entries_present").get<std::size_t>()));
  return Exit::done;
}

}  // namespace deepassay::cli
