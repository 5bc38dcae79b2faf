#include <cmath>

#include "app/commands/check_result.hpp"
#include "app/commands/commands.hpp"
#include "app/commands/model_options.hpp"
#include "app/registry.hpp"
#include "methods/mutation/baseline.hpp"
#include "methods/mutation/file_score.hpp"

namespace deepassay::app {
namespace {

Availabilities describe_commands(const Context& context) {
  const Subject& subject = context.subject();
  Availabilities all{
      {"run", Availability::yes("every method that applies, with one report")},
      {"train", subject.has_training_set
                    ? Availability::yes(printable(describe_trainer(subject).how_it_trains))
                    : Availability::no("it needs a training set")}};
  for (const Method& method : methods()) {
    if (method.describe != nullptr)
      std::ranges::move(method.describe(context), std::back_inserter(all));
  }
  const std::string remedy =
      capabilities_of(subject).gives_model ? "; 'train --save' writes one" : "";
  all.emplace_back("predict",
                   context.project().imported
                       ? Availability::yes("outputs and input gradients of the file's weights")
                       : Availability{false, "it needs a model file" + remedy});
  return all;
}

Names concerns(const Project& project, const InspectedSet& test) {
  const Subject& subject = project.subject;
  Names found;
  if (test.overlap && test.overlap->is_leak)
    found.push_back(test.overlap->words() + ", which 'run' reports as a fault");
  if (mutation::role_of_file(project) != mutation::FileRole::tested || !test.model_file)
    return found;
  if (project.file_saw_test_rows)
    found.emplace_back(
        "the test set is split off the data that the model file was trained on, so the file has no "
        "test score, and 'run' gives no verdict on it; name data that it has not seen as "
        "'data: test', or if it has not seen these, add 'unseen: true' to the split");
  if (mutation::baseline_metric(subject).name != subject.metric.name) return found;
  const double constant = mutation::best_constant_score(subject, subject.metric);
  const double gain =
      (test.model_file->metric - constant) * (subject.metric.type().lower_is_better ? -1 : 1);
  // A classifier can beat a constant guess a little by luck, most of all where the guess is right
  // half the time.
  const double margin =
      subject.task.is_classification() ? 0.25 * std::abs(constant) * (1 - constant) : 0;
  if (!(gain > margin)) {
    found.push_back(fmt::format(
        "the file's weights do little or no better on the test set than a constant guess ({:.4g}); "
        "if they are trained, check 'preprocess', the order of 'classes' and of the inputs, and "
        "the 'order' of ids",
        constant));
  }
  return found;
}

Outcome check_model_alone(const Arguments& arguments) {
  const ImportedModel model = load_model(model_request(arguments));
  print_warnings(model.notes);
  const auto result = std::make_shared<ModelCheckResult>();
  result->warnings = model.notes;
  result->model = inspect_model(model.graph, model);
  return {result};
}

Outcome check(Context& context) {
  if (context.arguments().value("model")) return check_model_alone(context.arguments());
  context.open(Purpose::as_data_allow);
  const Subject& subject = context.subject();
  ProjectCheckResult result;
  result.model = inspect_model(subject.graph, context.project().imported);
  for (std::size_t index = 0; index < subject.task.named_classes(); ++index)
    result.classes.push_back(subject.task.class_name(index));
  result.sets = inspect_sets(subject, context.device());
  result.warnings = concerns(context.project(), at_key(result.sets, "test"));
  print_warnings(result.warnings);
  result.commands = describe_commands(context);
  return {context.finish(std::move(result))};
}

}  // namespace

Command check_command() {
  return {"check",
          "Show a project's layers, data and score, or a model file's layers",
          model_options(false) + Options{input_shape_option()},
          check,
          {result_kind<ProjectCheckResult>()}};
}

}  // namespace deepassay::app
