#include "app/earlier_results.hpp"
#include "app/gates/comparison.hpp"
#include "app/run/command.hpp"
#include "app/run/result.hpp"
#include "app/run/saved_baseline.hpp"

namespace deepassay::app {
namespace {

Outcome run_compare(const Context& context) {
  const Path& folder = context.options().out_folder;
  const std::optional<Path> named = context.arguments().path("result");
  require_finished(named.value_or(folder / "mutation.json"));
  const gating::Baseline before = read_baseline(context.arguments().paths("baseline").at(0));
  const auto result = std::make_shared<ComparisonResult>();
  result->gates = compare_campaigns(before, read_baseline(named ? *named : last_campaign(folder)));
  result->verdict = overall_verdict(result->gates);
  return gated_outcome(result, result->gates);
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .help = "Find out whether a campaign is worse than a baseline, beyond the noise of seeds",
          .options = {flag_option("baseline", "FILE", "A baseline.json, mutation.json or run.json")
                          .required(),
                      flag_option("result", "FILE", "[mutation.json in the output folder]")},
          .run = run_compare,
          .results = {result_kind<ComparisonResult>()}};
}

}  // namespace deepassay::app
