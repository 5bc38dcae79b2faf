#include "app/commands/commands.hpp"
#include "app/publish.hpp"
#include "importers/own_format.hpp"
#include "methods/mutation/baseline.hpp"
#include "report/numbers.hpp"
#include "stats/describe.hpp"

namespace deepassay::app {
namespace {

struct MetricAndLoss {
  std::optional<double> metric;
  std::optional<double> loss;

  void declare(Fields& fields) {
    fields("metric", metric, "The project's metric; null after a crash or a timeout");
    fields("loss", loss, "Without weight penalties");
  }
};

struct LossesByEpoch {
  std::vector<double> loss;
  std::vector<double> validation_loss;

  void declare(Fields& fields) {
    fields("loss", loss, "For each epoch, with weight penalties");
    fields("validation_loss", validation_loss, "The same on the validation rows, if there are any");
  }
};

struct TrainedOriginal {
  std::size_t index = 0;
  Instance::Status status = Instance::Status::trained;
  std::optional<std::string> reason;
  MetricAndLoss test;
  Keyed<MetricAndLoss> sets;
  LossesByEpoch curve;
  std::string cpu;

  void declare(Fields& fields) {
    fields("index", index, "Which instance it is; `metric` and `loss` are on the test set");
    fields("status", status, "How its training ended");
    fields("reason", reason, "Why it is not trained");
    test.declare(fields);
    fields("sets", sets, "Its scores on each set");
    fields("curve", curve, "How its training went");
    fields("cpu", cpu, "The type of CPU that trained it");
  }
};

struct GuessScore {
  std::string metric_label;
  double value = 0;

  void declare(Fields& fields) {
    fields("metric_label", metric_label, "The metric that it is scored by");
    fields("value", value, "Its score on the test set");
  }
};

struct TrainingResult : ProjectResult {
  MetricAndLoss mean;
  GuessScore constant_guess;
  std::vector<TrainedOriginal> instances;

  std::string kind() const override { return "training"; }
  void declare_body(Fields& fields) override {
    fields("mean", mean, "Over the instances, on the test set");
    fields("constant_guess", constant_guess, "The best output that ignores the input");
    fields("instances", instances, "One for each training");
  }

  report::Document document() const override {
    using report::format_metric;
    report::Table table(
        {"instance", subject.metric == "loss" ? "metric" : "test " + subject.metric_label,
         "test loss", "epochs", ""},
        ">>>><");
    for (const TrainedOriginal& one : instances) {
      table.add({std::to_string(one.index), format_metric(one.test.metric),
                 format_metric(one.test.loss), std::to_string(one.curve.loss.size()),
                 one.reason ? enum_name(one.status) + ": " + *one.reason : ""});
    }
    if (instances.size() > 1)
      table.add({"mean", format_metric(mean.metric), format_metric(mean.loss)});
    return report::Document()
        .add(table)
        .say(fmt::format("The best constant guess has a test {} of {}.",
                         constant_guess.metric_label, format_metric(constant_guess.value)))
        .say(work_done());
  }
};

TrainedOriginal describe_original(std::size_t index, const Instance& instance,
                                  const Subject& subject) {
  TrainedOriginal described{.index = index,
                            .status = instance.status,
                            .curve = {instance.curve.loss, instance.curve.validation_loss},
                            .cpu = instance.cpu};
  if (!instance.reason.empty()) described.reason = instance.reason;
  for (std::size_t set = 0; set < subject.sets.size(); ++set) {
    MetricAndLoss& scores =
        described.sets.emplace_back(subject.sets[set].name, MetricAndLoss()).second;
    if (instance.has_failed()) continue;
    scores = {instance.measure(subject.metric, subject, set),
              instance.measure(Metric{"loss"}, subject, set)};
  }
  described.test = described.sets[Subject::test_index].second;
  return described;
}

TrainingResult train_originals(const Context& context, std::size_t count) {
  const Subject& subject = context.subject();
  TrainingResult result;
  result.instances.resize(count);
  context.runner().run(subject, original_jobs(subject, count), "training",
                       [&](std::size_t index, const Instance& instance) {
                         result.instances[index] = describe_original(index, instance, subject);
                       });
  for (const auto score : {&MetricAndLoss::metric, &MetricAndLoss::loss}) {
    std::vector<double> values;
    values.reserve(count);
    for (const TrainedOriginal& one : result.instances)
      values.push_back((one.test.*score).value_or(NAN));
    result.mean.*score = stats::mean(values);
  }
  const Metric guessed = mutation::baseline_metric(subject);
  result.constant_guess = {guessed.label(subject.task),
                           mutation::best_constant_score(subject, guessed)};
  return result;
}

void save_first_instance(const Context& context, const Path& path) {
  const Subject& subject = context.subject();
  ImportedModel model = context.project().imported.value_or(
      ImportedModel{.output_shape = output_shape(subject.graph)});
  model.graph = subject.graph;
  model.weights = make_trainer(subject, context.store(), context.device())
                      ->weights(original_jobs(subject, 1)[0]);
  model.training = SavedTraining::of(subject.recipe);
  save_own_format(model, path);
  Context::announce(
      fmt::format("Saved instance 0 as {}; it takes preprocessed inputs.", path.string()));
}

Outcome train(Context& context) {
  const std::optional<Path> save = context.arguments().path("--save");
  const std::size_t count = context.arguments().count("--instances").value_or(1);
  if (save) require_own_format_name(*save);
  context.open(Purpose::training);
  const bool gives_model = capabilities_of(context.subject()).gives_model;
  if (save && !gives_model)
    throw InputError("--save needs a model, and a program keeps its own; save it from there");
  if (save) require_room_for_model(*save);
  const auto result = context.finish(train_originals(context, count));
  // The result comes first, so that it is not lost if the model cannot be saved.
  publish(context, *result);
  if (save && result->instances[0].status == Instance::Status::trained)
    save_first_instance(context, *save);
  Names reasons;
  for (const TrainedOriginal& one : result->instances) {
    if (one.status != Instance::Status::trained) reasons.push_back(one.reason.value_or(""));
  }
  if (reasons.empty()) return {};
  return {
      nullptr, Exit::unfinished,
      fmt::format(
          "error: {} of {} {}", reasons.size(), count_of(count, "instance"),
          gives_model
              ? "diverged or crashed; for divergence, lower the learning rate or scale the inputs"
              : "failed: " + reasons[0])};
}

}  // namespace

Command train_command() {
  return {"train",
          "Train the original model and score it",
          {flag_option("--instances", "N", "How many times [1]").between(1, 100'000),
           flag_option("--save", "FILE.json", "Write instance 0 as a model file")},
          train,
          {result_kind<TrainingResult>(ResultKind::Kept::saved)},
          Command::OnCluster::many_tasks};
}

}  // namespace deepassay::app
