#include "methods/strengthening/method.hpp"

#include "methods/mutation/method.hpp"
#include "methods/strengthening/strengthen.hpp"
#include "project/overrides.hpp"
#include "project/sets/split.hpp"

namespace deepassay::strengthening {
namespace {

constexpr std::string_view section_name = "strengthen";

Options reduce_options() {
  return {shared_option("set", "NAME", "One of the project's sets, or weak [test]"),
          shared_option("max_inputs", "N", "The most inputs that are chosen [1000]")};
}

Options strengthen_options() {
  return Options{
             shared_option("pool", "SET|PATH", "Labelled inputs to pick from [new ones are made]"),
             shared_option("evaluations", "N", "New inputs to try for each survivor [8000]")
                 .excludes({"--pool"}),
             shared_option(
                 "seeds", "SET",
                 "New inputs are made from up to 1,000 inputs of this set [the set itself]")
                 .excludes({"--pool"}),
             shared_option("guards", "strict|paper",
                           "How far they may move from their seeds [strict]")
                 .excludes({"--pool"}),
             shared_option("all_survivors", "",
                           "Also aim at survivors that another measure of the set notices [on with "
                           "--compat]")} +
         reduce_options();
}

/// Opens the project, and returns the section with the flags in place. A pool that is a file is
/// loaded as one more of the project's sets, and the section then names that set.
Setting open_with_pool(Context& context) {
  Setting file = context.project_file();
  Setting section = context.section(section_name, strengthen_options());
  if (const Setting* given = section.find("pool")) {
    Setting pool = *given;
    if (is_split(pool)) {
      pool.fail(
          "every other command would train on these rows; put the split under 'data', and give its "
          "name here");
    }
    const Setting* data = file.find("data");
    const bool is_listed =
        pool.is_scalar() && data != nullptr && data->find(pool.text()) != nullptr;
    // A flag's path starts at the working folder, and a key's at the project file.
    if (!is_listed && context.arguments().value("--pool"))
      pool.scalar = absolute(Path(".") / pool.scalar).lexically_normal().string();
    if (!is_listed && !pool.is("train") && !pool.is("test")) {
      pool.name = "given pool";
      entry_of(entry_of(file, "data"), pool.name) = pool;
      set_text(section, "pool", pool.name);
    }
  }
  context.open(std::move(file), Purpose::training);
  return section;
}

Outcome run_strengthen(Context& context) {
  const Setting section = open_with_pool(context);
  StrengtheningResult result = strengthen(context, section, mutation::campaign_settings(context));
  print_warnings(result.warnings);
  return {context.finish(std::move(result))};
}

Outcome run_reduce(Context& context) {
  const Setting section = open_with_pool(context);
  return {context.finish(reduce(context, section, mutation::campaign_settings(context)))};
}

std::string without_campaign(const Context& context) {
  if (!context.subject().has_training_set) return "The project has no training set.";
  const auto* campaign = context.earlier<mutation::MutationResult>();
  if (campaign == nullptr || campaign->partial) return "It needs a finished campaign.";
  return campaign->settings.early_stop ? "It needs a campaign without early stopping." : "";
}

Availabilities describe_strengthen(const Context& context) {
  return {{"strengthen", context.subject().has_training_set
                             ? Availability::yes("from a --pool, or with new images or texts")
                             : Availability::no("it needs a training set")}};
}

}  // namespace

Method strengthen_method() {
  return {.command = {.name = "strengthen",
                      .help = "Add the test inputs that would kill the surviving mutants",
                      .options = strengthen_options() + mutation::campaign_options(),
                      .run = run_strengthen,
                      .results = {paged_kind<StrengtheningResult>("Which tests are missing?")},
                      .on_cluster = Command::OnCluster::one_task,
                      .train_ahead = mutation::train_plain_ahead},
          .section = std::string(section_name),
          .step = Step{.cost = 70,
                       .rank = 25,
                       .options = mutation::campaign_options(),
                       .obstacle = without_campaign},
          .describe = describe_strengthen};
}

/// `reduce` reads two keys of the section that `strengthen` declares and checks.
Method reduce_method() {
  return {
      .command = {.name = "reduce",
                  .help = "Find a small part of a test set that keeps its kills and its diversity",
                  .options = reduce_options() + mutation::campaign_options(),
                  .run = run_reduce,
                  .results = {paged_kind<ReductionResult>()},
                  .on_cluster = Command::OnCluster::one_task,
                  .train_ahead = mutation::train_plain_ahead}};
}

}  // namespace deepassay::strengthening
