#include "report/metamorphic.hpp"

#include "cli/pages.hpp"
#include "methods/metamorphic/campaign.hpp"
#include "project/retraining.hpp"

namespace deepassay::cli {
namespace {

/// A project is optional here, and only its criteria are read.
Json judge_curves(const CommonFlags& common, const MetamorphicFlags& flags, const Path& curves) {
  const Stopwatch watch;
  require_folder(common.out_folder(), "--out");
  const Setting file = common.project || exists(common.project_file())
                           ? read_project_file(common.project_file())
                           : Setting();
  const Setting* section = file.find("metamorphic");
  const metamorphic::Settings settings = metamorphic::read_settings(
      with_flags(section != nullptr ? *section : Setting(), flags.settings),
      common.project_folder());
  Json result{{"format_version", result_format_version},
              {"kind", "metamorphic"},
              {"deepassay_version", DEEPASSAY_VERSION}};
  result.update(metamorphic::judge_curve_file(curves, settings.criteria));
  result["timing"] = {{"seconds", watch.seconds()}};
  print_warnings(result.at("warnings"));
  return result;
}

Exit conclude(const CommonFlags& common, const Json& result) {
  publish(common, result);
  return result.at("counts").at("fail") == 0 ? Exit::done : Exit::gate_failed;
}

}  // namespace

Exit run_metamorphic(const CommonFlags& common, const MetamorphicFlags& flags) {
  if (flags.curves) return conclude(common, judge_curves(common, flags, *flags.curves));
  const Setting file = read_project_file(common.project_file());
  const Setting* section = file.find("metamorphic");
  // Read first, so that a slip shows before a script's first run.
  metamorphic::Settings settings = metamorphic::read_settings(
      with_flags(section != nullptr ? *section : Setting(), flags.settings),
      common.project_folder());
  settings.full = flags.full;
  if (settings.criteria.trusted && settings.full)
    require_other_file(metamorphic::Campaign::curves_file(common.out_folder()),
                       {*settings.criteria.trusted});
  Session session(common, Purpose::as_data_allow, file, Route::script);
  if (session.subject().has_training_set) require_retrainable(session.project());
  metamorphic::Campaign campaign(
      session.project(), settings,
      {session.store(), session.device(), common.workers(), common.out_folder(),
       [](const Json& check) { std::cerr << report::verdict_line(check) << '\n'; }});
  if (!flags.dry_run) return conclude(common, session.result("metamorphic", campaign.run()));
  const Json plan = session.result("metamorphic_plan", campaign.plan());
  print_result(common, plan, report::metamorphic_plan_text(plan));
  return Exit::done;
}

}  // namespace deepassay::cli
