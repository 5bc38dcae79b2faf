#include "methods/acceptance/method.hpp"

#include <algorithm>
#include <cmath>

#include "core/outputs.hpp"
#include "methods/acceptance/model_outputs.hpp"
#include "methods/acceptance/predictions.hpp"
#include "methods/acceptance/result.hpp"
#include "methods/mutation/file_score.hpp"
#include "project/overrides.hpp"
#include "project/sections/model_section.hpp"
#include "project/sets/split.hpp"

namespace deepassay::acceptance {
namespace {

using assertions::Criteria;
using assertions::Exam;

constexpr std::string_view accept_section = "accept";

Options accept_options() {
  return {
      flag_option("model", "MODEL", ".keras, .h5, .onnx or .json [the project's model file]"),
      flag_option("--predictions", "FILE",
                  "In place of a model: its outputs on the test set, as .npy or .csv")
          .excludes({"model"}),
      flag_option("--labels", "FILE", "Those of the predictions' rows [the test set's]")
          .needs({"--predictions"}),
      shared_option("criteria", "FILE",
                    "The assertions [acceptance.json beside the project file, or else in the "
                    "output folder]")
          .path(),
      flag_option("--weights", "FILE", "For a .json model [the file beside it]").needs({"model"}),
      flag_option("--model-output", "NAME", "Of several outputs, the one to use [the first]")
          .needs({"model"}),
      flag_option("--save-inputs", "FILE.npz",
                  "Only write the preprocessed test inputs, to run a model on them yourself")
          .excludes({"model", "--predictions"})};
}

std::optional<Path> find_criteria(const Context& context) {
  const CommonOptions& options = context.options();
  if (const std::optional<Path> flag = context.arguments().path("--criteria")) return flag;
  const Setting section = context.has_project_file() ? context.section(accept_section) : Setting();
  if (const Setting* key = section.find("criteria")) return options.project_folder / key->text();
  for (const Path& folder : {options.project_folder, options.out_folder}) {
    Path file = folder / assertions::criteria_file_name;
    if (exists(file)) return file;
  }
  return std::nullopt;
}

ModelRequest given_model(const Context& context) {
  const Arguments& arguments = context.arguments();
  ModelRequest request{arguments.path("model").value_or(""), arguments.path("--weights"),
                       arguments.value("--model-output")};
  // The project's model may be a path or a list of layers, which say no more.
  const Setting* own = context.project_file().find("model");
  if (own == nullptr || !own->is_map()) return request;
  if (const Setting* output = own->find("output"); output != nullptr && !request.output)
    request.output = output->text();
  request.constants = read_constants(*own);
  return request;
}

void require_unseen_test_set(const Project& project) {
  const Setting* data = project.file.find("data");
  if (data == nullptr || !may_be_seen(data->at("test"))) return;
  data->at("test").fail(
      "it is split off data that this model may have been trained on; name other data, or if the "
      "model has not seen these rows, add 'unseen: true'");
}

/// Only the project's data are needed, so a new model may stand in for a file that is not there.
void open_for_data(Context& context) {
  if (!context.has_project_file()) {
    throw InputError(
        "{}: there is no such file, and the test set is read from it. Name it with --project, or "
        "give --predictions with their --labels",
        context.options().project_file.string());
  }
  Setting file = context.project_file();
  const Setting* model = file.find("model");
  const Setting* named = model != nullptr && model->is_map() ? model->find("file") : model;
  const bool is_missing = model == nullptr
                              ? file.find("program") == nullptr
                              : named != nullptr && named->is_scalar() &&
                                    !exists(context.options().project_folder / named->text());
  if (is_missing && context.arguments().has("model"))
    file = with_model(std::move(file), given_model(context));
  context.open(std::move(file), Purpose::evaluation, Route::script);
}

void require_same_test_set(const Project& project, const Criteria& criteria, const Path& file) {
  const Task& own = project.subject.task;
  const Task& known = criteria.exam.task;
  const char* renewal =
      "or run 'deepassay mutate' and take the new acceptance.json from its output folder";
  if (own.kind() != known.kind() || own.named_classes() != known.named_classes())
    throw InputError("{}: its limits are for {}, but the project is {}", file.string(),
                     known.summary(), own.summary());
  for (std::size_t index = 0; index < own.named_classes() && !project.program; ++index) {
    if (own.class_name(index) == known.class_name(index)) continue;
    throw InputError(
        "{}: its limits are for another order of the classes: class {} is {} there, and {} in the "
        "project. Restore that order, {}",
        file.string(), index, quote(known.class_name(index)), quote(own.class_name(index)),
        renewal);
  }
  const std::string difference = criteria.test_set.difference_of(project);
  if (difference.empty()) return;
  throw InputError(
      "the project's test set is not the one that {} was made for: {}. Use that set, {}",
      file.string(), difference, renewal);
}

class Examination {
 public:
  Examination(Context& context, const Path& file)
      : context_(context), arguments_(context.arguments()), criteria_(Criteria::read(file)) {
    result_.criteria = file;
    result_.false_alarms = criteria_.false_alarms;
    result_.healthy_runs = criteria_.healthy_runs;
  }

  AcceptanceResult run() && {
    const Exam exam = criteria_.exam_on(targets());
    const std::vector<assertions::Family> families = assertions::families_of(exam);
    assertions::Limits limits =
        naming_errors(result_.criteria.string(), [&] { return criteria_.limits_of(families); });
    const Array outputs = predictions();
    const std::string name = result_.judged.string();
    Answers answers = naming_errors(name, [&] { return answers_from(outputs, exam); });
    const Outcomes outcomes = exam.judge(std::move(answers.outputs));
    const bool lacks_scores = exam.has_scores && !answers.has_scores;
    if (lacks_scores || (exam.has_own_decisions && answers.has_scores))
      leave_out(families, lacks_scores, limits);
    result_.assertions =
        assertions::judge_run(families, limits, assertions::measure_run(families, outcomes),
                              criteria_.excuses_better_models);
    if (result_.assertions.empty())
      throw InputError("{}: none of the assertions can be judged by it. {}", name,
                       join_words(result_.notes));
    if (assertions::passes_all(result_.assertions)) result_.verdict = Verdict::pass;
    if (result_.verdict == Verdict::fail) {
      naming_errors(name, [&] { require_class_order(exam, outcomes); });
      find_resemblances(exam, outcomes, lacks_scores);
    }
    note_excused();
    return std::move(result_);
  }

 private:
  std::vector<float> targets() {
    if (const std::optional<Path> file = arguments_.path("--labels")) {
      const Array labels = read_rows(*file, criteria_.exam.task, criteria_.test_set.inputs);
      return naming_errors(file->string(), [&] { return targets_from(labels, criteria_); });
    }
    if (arguments_.has("--predictions") && criteria_.labels) return criteria_.kept_labels();
    open_for_data(context_);
    require_same_test_set(context_.project(), criteria_, result_.criteria);
    return context_.subject().test()->targets();
  }

  Array predictions() {
    if (const std::optional<Path> file = arguments_.path("--predictions")) {
      result_.judged = *file;
      return read_rows(*file, criteria_.exam.task, criteria_.test_set.inputs);
    }
    const Project& project = context_.project();
    require_unseen_test_set(project);
    const int workers = context_.options().workers();
    if (arguments_.has("model")) {
      result_.judged = given_model(context_).path;
      return outputs_of(load_for(given_model(context_), project.subject), project.subject,
                        context_.device(), workers);
    }
    if (!project.imported || project.program)
      throw InputError("the project has no model file; name one, or give --predictions");
    result_.judged = summarize_subject(project).model_file.value_or("the model file");
    return outputs_of({.graph = project.subject.graph, .weights = project.subject.file_weights},
                      project.subject, context_.device(), workers);
  }

  /// Drops the limits that need scores, or else those that need the program's own decisions.
  void leave_out(std::span<const assertions::Family> families, bool lacks_scores,
                 assertions::Limits& limits) {
    for (std::size_t index = 0; index < families.size(); ++index) {
      if (families[index].needs_scores == lacks_scores)
        std::ranges::fill(limits[index], std::nullopt);
    }
    result_.notes.emplace_back(
        lacks_scores
            ? "It gives no scores like those of the healthy runs, so the assertions on scores were "
              "left out. They catch many faults: give probabilities or logits if you can."
            : "The program decides by a rule of its own, which scores do not show, so the "
              "assertions on "
              "decisions were left out. Judge its predicted classes too.");
  }

  void find_resemblances(const Exam& exam, const Outcomes& outcomes, bool lacks_scores) {
    const assertions::SymptomScale& scale = criteria_.symptoms;
    std::string why_none = "It resembles none of the campaign's faults.";
    const auto is_symptom = [](const assertions::JudgedAssertion& own) {
      return !own.passed && own.is_worse_than_healthy();
    };
    if (std::ranges::none_of(result_.assertions, is_symptom)) {
      why_none = "Healthy runs would fail those limits too.";
    } else if (criteria_.faults.empty()) {
      why_none = "The campaign has trained no fault to compare it with.";
    } else if (!outcomes.finite) {
      result_.resembles = assertions::diverging_faults(criteria_.faults);
    } else if (lacks_scores || !criteria_.test_set.has_same_order(exam.targets)) {
      why_none = "Telling which fault it resembles needs its scores, in the order of the test set.";
    } else {
      const assertions::Symptoms own = scale.pattern.fits(exam)
                                           ? assertions::symptoms_of(exam, scale.pattern, outcomes)
                                           : assertions::Symptoms();
      if (own.empty() || !scale.fits(own.size(), criteria_.faults)) {
        throw InputError("{}: its 'symptoms' are damaged; take the file from a campaign again",
                         result_.criteria.string());
      }
      result_.resembles = assertions::resemblances(scale, criteria_.faults, own);
    }
    result_.give_reasons();
    if (result_.resembles.empty()) result_.reasons.push_back(why_none);
  }

  void note_excused() {
    const auto& all = result_.assertions;
    const auto first = std::ranges::find_if(all, &assertions::JudgedAssertion::is_excused);
    if (first == all.end()) return;
    const auto count = std::ranges::count_if(all, &assertions::JudgedAssertion::is_excused);
    result_.notes.push_back(fmt::format(
        "It is clearly better than every healthy run in {}, which excuses it from {}. {}",
        all[0].name, count_of(static_cast<std::size_t>(count), "assertion"), first->words()));
  }

  Context& context_;
  const Arguments& arguments_;
  Criteria criteria_;
  AcceptanceResult result_;
};

Outcome save_inputs(Context& context, const Path& file) {
  require_replaceable(file);
  open_for_data(context);
  require_unseen_test_set(context.project());
  write_output(file, archive_of_inputs(context.subject()));
  return {};
}

Outcome run_accept(Context& context) {
  if (const std::optional<Path> file = context.arguments().path("--save-inputs"))
    return save_inputs(context, *file);
  const std::optional<Path> criteria = find_criteria(context);
  if (!criteria) {
    throw InputError(
        "there is no acceptance.json beside the project file or in the output folder; 'deepassay "
        "mutate' writes one, and --criteria names another");
  }
  const auto result = context.finish(Examination(context, *criteria).run());
  if (result->verdict == Verdict::pass) return {result};
  return {result, Exit::gate_failed, "failed: " + result->headline()};
}

std::string obstacle_to_accepting(const Context& context) {
  const Project& project = context.project();
  if (const Setting gates = project.section("gates");
      const Setting* own = gates.find("acceptance")) {
    if (!own->flag()) return "The project's gates leave it out.";
  }
  if (mutation::role_of_file(project) != mutation::FileRole::tested)
    return "The project has no model file to judge.";
  if (project.file_saw_test_rows) return "The model file may have been trained on the test set.";
  return find_criteria(context) ? "" : "It needs the acceptance.json of a campaign that retrains.";
}

}  // namespace

Method method() {
  return {
      .command = {.name = "accept",
                  .help = "Judge one new model by the assertions of a campaign",
                  .options = accept_options(),
                  .run = run_accept,
                  .results = {paged_kind<AcceptanceResult>(
                      "Is the model as good as a healthy run?")}},
      .section = std::string(accept_section),
      .step = Step{.cost = 65, .rank = 15, .obstacle = obstacle_to_accepting, .is_quick = true}};
}

}  // namespace deepassay::acceptance
