// The command `mutate`, and the parts of it that other commands share.
#pragma once

#include <optional>

#include "methods/method.hpp"
#include "methods/mutation/campaign.hpp"
#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

Method method();

/// Returns the open project's settings, overridden by the flags of campaign_options(). Throws
/// InputError if a key or a flag is invalid.
Settings campaign_settings(const Context& context);
/// Works like campaign_settings(), but applies all the flags of mutate_options().
Settings mutate_settings(const Context& context);

/// Opens the project, and does what `mutate` does.
Outcome run_mutate(Context& context);

/// Runs `mutate` on a given plan. If the whole campaign is run, it is left in `campaign`.
Outcome run_plan(const Context& context, Plan& plan, std::optional<Campaign>& campaign);

/// Whether the campaign writes acceptance.json. A quick one has no healthy runs to compare with,
/// and that of a pull request trains otherwise than a release does.
bool gives_criteria(const Arguments& arguments);

/// Adds the files that `mutate` writes.
void plan_outputs(const Arguments& arguments, OutputPlan& plan);

/// Opens the project and trains the instances that `mutate` or `run` will look for in the store.
void train_ahead(Context& context);
/// Works like train_ahead(), for the campaign of `strengthen`: no early stopping and no posteriors.
void train_plain_ahead(Context& context);

/// Scores the open project's model file, if it has one.
std::optional<FileScore> score_model_file(const Context& context);

}  // namespace deepassay::mutation
