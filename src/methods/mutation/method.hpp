// The command `mutate`, and the parts of it that other commands share.
#pragma once

#include <optional>

#include "methods/method.hpp"
#include "methods/mutation/campaign.hpp"
#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

Method method();

/// The settings of the open project, with the flags of campaign_options() in their place.
/// Throws InputError.
Settings campaign_settings(const Context& context);
/// Works like campaign_settings(), but applies all the flags of mutate_options().
Settings mutate_settings(const Context& context);

/// Opens the project, and does what `mutate` does.
Outcome run_mutate(Context& context);

/// Does that for a plan. If it runs the whole campaign, it leaves that in `campaign`.
Outcome run_plan(const Context& context, Plan& plan, std::optional<Campaign>& campaign);

/// Adds the files that `mutate` writes.
void plan_outputs(const Arguments& arguments, OutputPlan& plan);

/// Opens the project and trains the instances that `mutate` or `run` will look for in the store.
void train_ahead(Context& context);
/// The same for the campaign without early stopping or posteriors that `strengthen` needs.
void train_plain_ahead(Context& context);

/// Scores the open project's model file, if it has one.
std::optional<FileScore> score_model_file(const Context& context);

}  // namespace deepassay::mutation
