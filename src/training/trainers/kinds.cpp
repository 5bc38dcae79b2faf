// The three kinds of trainer: our engine, a Python script under the hook, and a command that
// follows the protocol of docs/reference/programs.md. This file alone decides which kind a subject
// has.
#include <algorithm>

#include "project/program/survey.hpp"
#include "training/trainers/storing_trainer.hpp"

namespace deepassay {
namespace {

Capabilities engine_capabilities() {
  return {.gives_model = true,
          .answers_inputs = true,
          .shows_network = true,
          .takes_inputs = true,
          .has_steps = true,
          .is_described = true,
          .times_steps = true};
}

Capabilities script_capabilities(const Program& script) {
  // An estimator, and a loop that is known only by its explicit calls, give only predictions.
  const std::string adapter = script.description.value("adapter", "");
  const bool is_network = adapter != "sklearn" && adapter != "marks";
  return {.answers_inputs = true,
          .shows_network = is_network,
          .has_steps = is_network,
          .is_watched = true,
          .is_described = true,
          .may_fix_its_seed = script.description.contains("optimizer"),
          .runs_in_parallel = !script.runs_alone,
          .adjustable = script.adjustable,
          .own_sets = script.recorded_sets};
}

Capabilities command_capabilities(const Program& command) {
  // We write its training set, so edits of the data always reach it.
  Names adjustable = command.adjustable;
  adjustable.emplace_back("data");
  return {.takes_inputs = true, .runs_in_parallel = !command.runs_alone, .adjustable = adjustable};
}

std::string describe_engine_training(const Subject& subject) {
  const Recipe& recipe = subject.recipe;
  const bool is_pretrained =
      std::ranges::any_of(parameters_of(subject.graph),
                          [](const GraphParameter& each) { return each.layer->pretrained; });
  return fmt::format(
      "{}: {} in batches of {}, {} at {:g}, {}",
      is_pretrained ? "some or all layers from the file's weights" : "from random weights",
      count_of(recipe.epochs, "epoch"), recipe.batch_size, recipe.optimizer.name,
      recipe.optimizer.learning_rate, recipe.loss.name);
}

}  // namespace

Capabilities capabilities_of(const Subject& subject) {
  if (!subject.program) return engine_capabilities();
  return subject.program->is_script() ? script_capabilities(*subject.program)
                                      : command_capabilities(*subject.program);
}

std::optional<std::string> trainer_digest(const Subject& subject) {
  return subject.program ? std::optional(subject.program->digest) : std::nullopt;
}

TrainerDescription describe_trainer(const Subject& subject) {
  if (!subject.program)
    return {.kind = "engine", .how_it_trains = describe_engine_training(subject)};
  const Program& program = *subject.program;
  TrainerDescription description{.kind = program.kind(),
                                 .program = program.name(),
                                 .digest = program.digest,
                                 .how_it_trains = "by running " + printable(program.name())};
  if (program.is_script()) description.framework = summarize_survey(program).framework;
  return description;
}

std::unique_ptr<Trainer> make_trainer(const Subject& subject, Store& store, engine::Device device,
                                      KeepWeights keep) {
  return (subject.program ? make_program_trainer : make_engine_trainer)(subject, store, device,
                                                                        keep);
}

}  // namespace deepassay
