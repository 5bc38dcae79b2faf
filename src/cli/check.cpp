#include "report/check.hpp"

#include <set>

#include "cli/session.hpp"
#include "methods/mutation/baseline.hpp"
#include "methods/mutation/file_score.hpp"
#include "methods/mutation/plan.hpp"
#include "app/commands/inspection.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::cli {
namespace {

Json describe_model(const Graph& graph, const std::optional<ImportedModel>& file) {
  Json json{{"format", file ? Json(file->format) : Json()},
            {"outputs", file ? Json(file->outputs) : Json()},
            {"output", file ? Json(file->outputs[file->output]) : Json()}};
  json.update(describe_graph(graph));
  return json;
}

Json describe_mutation(const mutation::Plan& plan) {
  std::set<std::string_view> operators;
  std::size_t mutants = 0;
  for (const mutation::Mutant& mutant : plan.mutants()) {
    if (!plan.trains(mutant)) continue;
    operators.insert(mutant.kind->name);
    ++mutants;
  }
  for (const mutation::Search& search : plan.searches()) operators.insert(search.kind->name);
  Json left_out = Json::array();
  for (const auto& [kind, reason] : plan.inapplicable())
    left_out.push_back({{"operator", kind->name}, {"reason", reason}});
  return {{"available", !operators.empty()},
          {"detail",
           fmt::format("{}{} from {}, each {} {} times", count_of(mutants, "mutant"),
                       plan.searches().empty() ? "" : " and binary searches",
                       count_of(operators.size(), "operator"),
                       plan.settings().quick ? "drawn" : "trained", plan.settings().instances)},
          {"operators", operators},
          {"not_applicable", left_out}};
}

Json available(const std::string& detail) { return {{"available", true}, {"detail", detail}}; }

Json describe_commands(const Session& session) {
  const Subject& subject = session.subject();
  const Recipe& recipe = subject.recipe;
  const bool has_file = session.project().imported.has_value();
  const auto is_pretrained = [](const GraphParameter& parameter) {
    return parameter.layer->pretrained;
  };
  const std::string training =
      subject.program
          ? "by running " + printable(subject.program->name())
          : fmt::format("{}: {} in batches of {}, {} at {:g}, {}",
                        std::ranges::any_of(parameters_of(subject.graph), is_pretrained)
                            ? "some or all layers from the file's weights"
                            : "from random weights",
                        count_of(recipe.epochs, "epoch"), recipe.batch_size, recipe.optimizer.name,
                        recipe.optimizer.learning_rate, recipe.loss.name);
  const Json untrainable{{"available", false},
                         {"detail", "it needs a training set"},
                         {"operators", Json::array()},
                         {"not_applicable", Json::array()}};
  mutation::Settings quick = session.mutation_settings();
  quick.make_quick();
  Json only_program = untrainable;
  only_program["detail"] = "it needs a model, not a program";
  const auto with_model = [&](const char* detail) {
    return subject.program ? only_program : available(detail);
  };
  return {{"run", available("every method that applies, with one report")},
          {"train", subject.has_training_set ? available(training) : untrainable},
          {"mutate", subject.has_training_set
                         ? describe_mutation(mutation::Plan(subject, session.mutation_settings()))
                         : untrainable},
          {"mutate --quick",
           subject.program ? only_program : describe_mutation(mutation::Plan(subject, quick))},
          {"strengthen", subject.has_training_set
                             ? available("from a --pool, or with new images or texts")
                             : untrainable},
          {"metamorphic", available("'--dry-run' lists the checks that apply")},
          {"localize", with_model("the neurons that are to blame")},
          {"generate", with_model("for images and texts; 'map' also takes tables")},
          {"repair", subject.has_training_set
                         ? with_model("on the failures of 'generate' and 'localize'")
                         : untrainable},
          {"predict",
           {{"available", has_file},
            {"detail",
             has_file ? "outputs and input gradients of the file's weights"
                      : "it needs a model file" +
                            std::string(subject.program ? "" : "; 'train --save' writes one")}}}};
}

Names concerns(const Project& project, const Json& sets) {
  const Subject& subject = project.subject;
  Names found;
  const Json& test = sets.at("test");
  if (is_leak(test.at("overlap")))
    found.push_back(overlap_words(test.at("overlap")) + ", which 'run' reports as a fault");
  if (mutation::role_of_file(project) != mutation::FileRole::tested) return found;
  if (project.file_saw_test_rows)
    found.emplace_back(
        "the test set is split off the data that the model file was trained on, so the file has no "
        "test score, and 'run' gives no verdict on it; name data that it has not seen as 'data: "
        "test', "
        "or if it has not seen these, add 'unseen: true' to the split");
  if (mutation::baseline_metric(subject).name != subject.metric.name) return found;
  const double constant = mutation::best_constant_score(subject, subject.metric);
  const double gain = (number_from(test.at("model_file").at("metric")) - constant) *
                      (subject.metric.type().lower_is_better ? -1 : 1);
  if (!(gain > 0.25 * std::abs(constant) * (subject.task.is_classification() ? 1 - constant : 0))) {
    found.push_back(fmt::format(
        "the file's weights do little or no better on the test set than a constant guess ({:.4g}); "
        "if "
        "they are trained, check 'preprocess', the order of 'classes' and of the inputs, and the "
        "'order' of ids",
        constant));
  }
  return found;
}

Json check_model_alone(const ModelFlags& flags) {
  const ImportedModel model = load_model(flags.request());
  print_warnings(model.notes);
  return {{"format_version", result_format_version},
          {"kind", "check"},
          {"warnings", model.notes},
          {"model", describe_model(model.graph, model)}};
}

Json check_project(const CommonFlags& common) {
  const Session session(common, Purpose::as_data_allow);
  const Subject& subject = session.subject();
  Names classes;
  for (std::size_t index = 0; index < subject.task.classes; ++index)
    classes.push_back(subject.task.class_name(index));
  const Json sets = describe_sets(subject, session.device());
  const Names warnings = concerns(session.project(), sets);
  print_warnings(warnings);
  return session.result("check",
                        {{"warnings", warnings},
                         {"model", describe_model(subject.graph, session.project().imported)},
                         {"classes", classes},
                         {"sets", sets},
                         {"commands", describe_commands(session)}});
}

}  // namespace

Exit run_check(const CommonFlags& common, const ModelFlags& flags) {
  const Json result = flags.path.empty() ? check_project(common) : check_model_alone(flags);
  print_result(common, result, report::check_text(result));
  return Exit::done;
}

}  // namespace deepassay::cli
