#include "cli/campaign.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "app/dissertation/analysis.hpp"
#include "app/dissertation/config.hpp"
#include "app/dissertation/export.hpp"
#include "report/stats_text.hpp"

namespace deepassay::cli {
namespace {

using dissertation::Selection;

void use_its_conventions(CommonFlags& common) {
  if (common.compat && to_lower(*common.compat) != "dissertation")
    throw InputError("these commands follow the dissertation's conventions; leave out --compat");
  common.compat = "dissertation";
}

Selection narrowed(Selection selection, const DissertationFlags& flags) {
  if (flags.criterion) selection.criteria = {*flags.criterion};
  if (flags.mode) selection.modes = {*flags.mode == "weak_test" ? "test_weak" : *flags.mode};
  if (flags.subject) selection.subject = as_file_name(*flags.subject);
  return selection;
}

Json score_folder(const CommonFlags& common, const Path& folder, const Selection& selection,
                  stats::Test test) {
  Json result{{"format_version", result_format_version}, {"kind", "dissertation_scores"}};
  result.update(
      dissertation::analyse_results(folder, selection, test, common.out_folder() / "results"));
  print_warnings(result.at("warnings"));
  return result;
}

Exit run_and_export(const CommonFlags& common, const MutateFlags& flags,
                    const Selection& selection) {
  Session session(common);
  mutation::Settings settings = campaign_settings(session, flags);
  if (settings.early_stop || settings.quick)
    throw InputError(
        "the tool's files need every trained instance; leave out --early-stop and --quick");
  if (selection.modes == Names{"test_weak"} && !settings.weak.wanted)
    throw InputError("the mode is test_weak, but this subject has no weak set; use test or train");
  mutation::Plan plan(session.subject(), std::move(settings));
  if (!plan.searches().empty()) throw InputError("the tool's files hold grids; add --search grid");
  const Path results = common.out_folder() / "results";
  if (!flags.dry_run && !flags.shard) dissertation::require_room(plan, selection, results);
  return run_plan(
      common, flags, session, plan, [&](const mutation::Campaign& campaign, Json& result) {
        dissertation::export_scores(plan, campaign, session.runner(), selection, results);
        // With what earlier runs exported, as the tool's one table has all operators and modes.
        const Json scores = score_folder(
            common, results, {selection.subject, {}, selection.criteria}, plan.settings().test);
        result["dissertation"] = scores.at("scores");
        return "\n" + report::dissertation_text(scores);
      });
}

}  // namespace

Exit run_dissertation_config(CommonFlags common, MutateFlags mutate,
                             const DissertationFlags& flags) {
  use_its_conventions(common);
  const dissertation::Config config = dissertation::read_config(flags.config.value_or(""));
  if (!common.project) {
    common.project = flags.data / config.example_name;
    if (!exists(*common.project)) write_atomically(*common.project, config.example);
    allow_edits(*common.project);
    std::cerr << fmt::format("The subject {} is the project {}, which says what data it needs\n",
                             config.selection.subject, common.project->string());
  }
  if (!common.jobs) common.jobs = config.workers;
  if (!common.store && config.save_path) common.store = *config.save_path / ".deepassay";
  if (mutate.operators.empty()) mutate.operators = config.selection.operators;
  return run_and_export(common, mutate, narrowed(config.selection, flags));
}

Exit run_dissertation_export(CommonFlags common, const MutateFlags& mutate,
                             const DissertationFlags& flags) {
  use_its_conventions(common);
  const Selection all{as_file_name(common.project_file().stem().string())};
  return run_and_export(common, mutate, narrowed(all, flags));
}

Exit run_dissertation_score(CommonFlags common, const DissertationFlags& flags) {
  use_its_conventions(common);
  require_folder(common.out_folder(), "--out");
  const Selection selection =
      flags.config ? dissertation::read_config(*flags.config).selection : Selection();
  const Json result = score_folder(common, flags.results, narrowed(selection, flags),
                                   stats::parse_test(flags.test));
  print_result(common, result, report::dissertation_text(result));
  return Exit::done;
}

}  // namespace deepassay::cli
