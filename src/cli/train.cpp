#include "cli/pages.hpp"
#include "cli/session.hpp"
#include "importers/own_format.hpp"
#include "methods/mutation/baseline.hpp"
#include "report/terminal.hpp"
#include "stats/describe.hpp"

namespace deepassay::cli {
namespace {

Json describe_instance(std::size_t index, const Instance& instance, const Subject& subject) {
  const auto scores_on = [&](std::size_t set) {
    const auto score = [&](const Metric& metric) {
      return instance.has_failed() ? Json() : json_number(instance.measure(metric, subject, set));
    };
    return Json{{"metric", score(subject.metric)}, {"loss", score(Metric{"loss"})}};
  };
  Json json{{"index", index},
            {"status", name_of(instance.status)},
            {"reason", instance.reason.empty() ? Json() : Json(instance.reason)}};
  json.update(scores_on(Subject::test_index));
  for (std::size_t set = 0; set < subject.sets.size(); ++set)
    json["sets"][subject.sets[set].name] = scores_on(set);
  json["curve"] = {{"loss", json_numbers(instance.curve.loss)},
                   {"validation_loss", json_numbers(instance.curve.validation_loss)}};
  json["cpu"] = instance.cpu;
  return json;
}

Json mean_of(const std::vector<Json>& instances, const char* field) {
  std::vector<double> values;
  values.reserve(instances.size());
  for (const Json& instance : instances) values.push_back(number_from(instance.at(field)));
  return json_number(stats::mean(values));
}

void save_first_instance(Session& session, const Path& path) {
  const Subject& subject = session.subject();
  const Job job = original_jobs(subject, 1)[0];
  const Executor executor(subject, session.store(), session.device(), KeepWeights::all);
  ImportedModel model = session.project().imported.value_or(
      ImportedModel{.output_shape = output_shape(subject.graph)});
  model.graph = subject.graph;
  model.weights = executor.weights(job);
  model.training = SavedTraining::of(subject.recipe);
  save_own_format(model, path);
  std::cerr << fmt::format("Saved instance 0 as {}; it takes preprocessed inputs.\n",
                           path.string());
}

}  // namespace

Exit run_train(const CommonFlags& common, std::size_t instances, const std::optional<Path>& save) {
  if (save) require_own_format_name(*save);
  Session session(common);
  const Subject& subject = session.subject();
  if (save && subject.program)
    throw InputError("--save needs a model, and a program keeps its own; save it from there");
  if (save) require_room_for_model(*save);
  std::vector<Json> described(instances);
  std::size_t failed = 0;
  session.runner().run(subject, original_jobs(subject, instances), "training",
                       [&](std::size_t index, const Instance& instance) {
                         described[index] = describe_instance(index, instance, subject);
                         if (instance.status != Instance::Status::trained) ++failed;
                       });
  const Metric guessed = mutation::baseline_metric(subject);
  const Json result = session.result(
      "training",
      {{"mean", {{"metric", mean_of(described, "metric")}, {"loss", mean_of(described, "loss")}}},
       {"constant_guess",
        {{"metric_label", guessed.label(subject.task)},
         {"value", json_number(mutation::best_constant_score(subject, guessed))}}},
       {"instances", described}});
  save_result(common.out_folder() / "training.json", result);
  print_result(common, result, report::training_text(result));
  if (save && described[0].at("status") == "trained") save_first_instance(session, *save);
  if (failed == 0) return Exit::done;
  if (subject.program) {
    const Json& first = *std::ranges::find_if(
        described, [](const Json& one) { return one.at("status") != "trained"; });
    std::cerr << fmt::format("error: {} of {} failed: {}\n", failed,
                             count_of(instances, "instance"),
                             first.at("reason").get<std::string>());
    return Exit::unfinished;
  }
  std::cerr << fmt::format(
      "error: {} of {} diverged or crashed; for divergence, lower the learning "
      "rate or scale the inputs\n",
      failed, count_of(instances, "instance"));
  return Exit::unfinished;
}

}  // namespace deepassay::cli
