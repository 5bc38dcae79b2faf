#include "app/run/saved_baseline.hpp"

#include "app/publish.hpp"
#include "app/run/result.hpp"

namespace deepassay::app {
namespace {

gating::Baseline baseline_from(const Json& saved) {
  const Json kind = saved.value("kind", Json());
  if (kind == "baseline") {
    auto baseline = read_json<gating::Baseline>(saved);
    baseline.check();
    return baseline;
  }
  if (kind == "mutation") {
    const auto campaign = read_json<mutation::MutationResult>(saved);
    return gating::Baseline::of(campaign, campaign.model_file);
  }
  if (kind == "run") {
    const auto run = read_json<RunResult>(saved);
    if (const auto* campaign = run.result<mutation::MutationResult>())
      return gating::Baseline::of(*campaign, run.model_file);
  }
  throw InputError(
      "it holds no finished campaign; name a baseline.json, mutation.json or run.json");
}

}  // namespace

gating::Baseline read_baseline(const Path& path) {
  if (!exists(path))
    throw InputError(
        "{}: there is no such file; 'deepassay run' writes a baseline.json into the output folder, "
        "and --no-baseline lets it run without one",
        path.string());
  const Json saved = read_result_file(path);
  return naming_errors(path.string(), [&] { return baseline_from(saved); });
}

Path last_campaign(const Path& folder) {
  Path campaign = folder / "mutation.json";
  Path run = folder / "run.json";
  if (!exists(campaign) || !exists(run)) return campaign;
  const Json saved = read_result_file(run);
  if (saved.value(Json::json_pointer("/results/mutation"), Json()) == read_result_file(campaign))
    return run;
  if (saved.value("verdict", Json()) != "pass" && last_write_time(run) > last_write_time(campaign))
    throw InputError(
        "{}: is older than the last run, which did not pass and had no campaign; run one, or name "
        "the file to compare",
        campaign.string());
  return campaign;
}

}  // namespace deepassay::app
