#include "training/trainers/program_job.hpp"

#include <algorithm>
#include <cmath>

#include "core/platform.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "project/program/launch.hpp"
#include "project/sets/targets.hpp"
#include "training/trainers/changed_rows.hpp"
#include "training/trainers/program_files.hpp"
#include "training/trainers/program_labels.hpp"

namespace deepassay {
namespace {

using Status = Instance::Status;

Json declared_training(const Program& program, const Recipe& recipe) {
  const Json all{{"epochs", recipe.epochs},
                 {"batch_size", recipe.batch_size},
                 {"learning_rate", recipe.optimizer.learning_rate},
                 {"optimizer", recipe.optimizer.name},
                 {"loss", recipe.loss.name}};
  Json declared = Json::object();
  for (const std::string& key : program.adjustable) {
    if (all.contains(key)) declared[key] = all.at(key);
  }
  return declared;
}

std::vector<float> checked_classes(const Array& predictions, const Task& task) {
  if (predictions.shape()[1] != 1)
    throw InputError("its predictions have {} columns; write one class a row, or else scores",
                     predictions.shape()[1]);
  const std::vector<float> classes = predictions.to_floats();
  for (const float label : classes) {
    if (label < 0 || label >= static_cast<float>(task.classes) || label != std::floor(label))
      throw InputError("it predicts {}, but the classes are the whole numbers 0 to {}", label,
                       task.classes - 1);
  }
  return classes;
}

std::vector<float> checked_targets(const Array& labels, const Task& task) {
  return read_targets({.place = "its own set", .labels = {labels, "its labels"}}, task);
}

/// If a program gives one score for two classes, that is the score of class 1.
std::vector<float> checked_outputs(const Array& scores, const Subject& subject) {
  const Task& task = subject.task;
  const auto width = static_cast<std::size_t>(scores.shape()[1]);
  if (width == task.outputs) return scores.to_floats();
  if (width != 1 || task.classes != 2)
    throw InputError("it gives {} for each row, not {}", count_of(width, "number"), task.outputs);
  std::vector<float> both;
  for (const float score : scores.to_floats())
    both.insert(both.end(), {subject.recipe.loss.from_logits ? 0 : 1 - score, score});
  return both;
}

class ProgramJob {
 public:
  ProgramJob(const Subject& subject, const Job& job, const ProgramRequest& request,
             const Workspace& workspace)
      : subject_(subject),
        program_(*subject.program),
        job_(job),
        request_(request),
        workspace_(workspace) {}

  ProgramResult run() const {
    for (const auto& [name, content] : request_.raw_files)
      workspace_.replace(program_.folder / name, content);
    const Ending ending = launch(program_, workspace_, describe(), request_.time_limit);
    if (ending.kind != Ending::Kind::finished)
      return {{ending.kind == Ending::Kind::failed ? Status::crashed : Status::timed_out,
               ending.reason}};
    try {
      ProgramResult result = expecting("what the protocol asks for", [&] { return collect(); });
      result.instance.seconds = ending.seconds;
      return result;
    } catch (const InputError& error) {
      return {{Status::crashed, error.what()}};
    }
  }

 private:
  std::string file(std::string_view name) const { return (workspace_.folder() / name).string(); }
  std::string set_file(std::size_t set, std::string_view part) const {
    return file(fmt::format("set{}.{}.{}", set, part, program_.takes_csv ? "csv" : "npy"));
  }
  /// A set that no job changes is written once, here, for all jobs.
  Path shared_stem(std::size_t set) const {
    return program_.store / "sets" / subject_.sets[set].data->digest();
  }

  Json describe() const {
    const Stream stream = job_.stream.child(job_.replicate);
    const Task& task = subject_.task;
    // The seed has 31 bits, so that it fits a signed integer in any language.
    Json json{
        {"seed", stream.key() >> 33U},
        {"task", enum_name(task.kind())},
        {"classes", task.is_regression() ? Json() : Json(task.named_classes())},
        {"sets", Json::array()},
        {"stop_after_steps", request_.stop_after_steps ? Json(*request_.stop_after_steps) : Json()},
        {"weights", request_.weights.empty() ? Json() : Json(file("start.npz"))},
        {"save_weights", request_.wants_weights ? Json(file("weights.npz")) : Json()},
        {"trace", request_.wants_trace},
        {"result", file("result.json")}};
    if (!request_.weights.empty()) write_atomically(file("start.npz"), to_npz(request_.weights));
    for (std::size_t set = job_.first_set; set < subject_.sets.size(); ++set)
      json["sets"].push_back(describe_set(set));
    const DataView data = job_.variant->training(subject_, stream).data;
    json.update(program_.is_script() ? script_fields(data) : command_fields(data));
    return json;
  }

  /// A script has the inputs itself, so it is told only which rows to use, and the other edits.
  Json script_fields(const DataView& data) const {
    const Variant& variant = *job_.variant;
    const bool holds_out = program_.description.contains("hold_out");
    Json json{{"mode", "job"},          {"survey", program_.survey.string()},
              {"holds_out", holds_out}, {"edits", variant.other_edits},
              {"selection", Json()},    {"own_data", !request_.raw_files.empty()}};
    if (!variant.extension_edits.empty()) {
      json["selection"] = write_changed_selection(data, subject_, workspace_.folder());
    } else if (!variant.data_edits.empty() || request_.gives_labels || holds_out) {
      json["selection"] = write_selection(data, subject_.task, workspace_.folder());
    }
    json.update(request_.hook_options);
    return json;
  }

  /// A command gets its training set in files, and the settings that the project declares.
  Json command_fields(const DataView& data) const {
    const Variant& variant = *job_.variant;
    Json json;
    const Path own = workspace_.folder() / "train";
    json["training"] = declared_training(program_, variant.recipe);
    json["train"] = {
        {"x", write_inputs(data, variant.edits_data() ? own : shared_stem(Subject::train_index),
                           program_.takes_csv)},
        {"y", write_targets(data, subject_.task, own, program_.takes_csv)}};
    return json;
  }

  Json describe_set(std::size_t index) const {
    const auto& [name, data] = subject_.sets[index];
    Json json{{"name", name},
              {"predictions", set_file(index, "predictions")},
              {"scores", set_file(index, "scores")}};
    if (std::ranges::count(program_.recorded_sets, name) == 0) {
      json["x"] = write_inputs(DataView::of(data), shared_stem(index), program_.takes_csv);
    } else if (!request_.raw_files.empty()) {
      json["labels"] = set_file(index, "labels");
    }
    if (program_.is_script()) json["decisions"] = set_file(index, "decisions");
    return json;
  }

  ProgramResult collect() const {
    const Path path = file("result.json");
    const Json facts =
        exists(path)
            ? naming_errors("its result", [&] { return parse_json(read_file(path, 100'000'000)); })
            : Json::object();
    ProgramResult result{.instance = {.cpu = cpu_type()},
                         .trace = facts.value("trace", Json::array()),
                         .facts = facts};
    result.facts.erase("trace");
    Instance& instance = result.instance;
    for (const Json& loss : facts.value("loss", Json::array()))
      instance.curve.loss.push_back(number_from(loss));
    for (const Json& loss : facts.value("validation_loss", Json::array()))
      instance.curve.validation_loss.push_back(number_from(loss));
    for (const Status status : {Status::diverged, Status::not_applicable}) {
      if (facts.value("status", "") != enum_name(status)) continue;
      instance.status = status;
      instance.reason =
          printable(program_.without_secrets(facts.value("reason", "the program says so")));
      return result;
    }
    instance.outcomes.resize(job_.first_set);
    for (std::size_t set = job_.first_set; set < subject_.sets.size(); ++set)
      instance.outcomes.push_back(naming_errors("on the set " + quote(subject_.sets[set].name),
                                                [&] { return read_outcomes(set, result); }));
    if (request_.wants_weights && std::filesystem::exists(file("weights.npz"))) {
      // The archive is read and not memory-mapped, because the workspace is about to be removed.
      const Npz archive(Bytes(read_file(file("weights.npz"), max_data_bytes)));
      for (const std::string& name : archive.names()) result.weights[name] = archive.read(name);
    }
    return result;
  }

  std::optional<Array> read_part(std::size_t set, std::string_view part,
                                 std::optional<std::size_t> rows) const {
    if (!std::filesystem::exists(set_file(set, part))) return std::nullopt;
    Array array =
        naming_errors(fmt::format("its {}", part), [&] { return read_rows(set_file(set, part)); });
    if (rows && array.rows() != *rows)
      throw InputError("its {} have {}, not {}", part, count_of(array.rows(), "row"), *rows);
    return array;
  }

  Outcomes read_outcomes(std::size_t set, ProgramResult& result) const {
    const Task& task = subject_.task;
    DataView data = DataView::of(subject_.sets[set].data);
    if (const std::optional<Array> labels = read_part(set, "labels", std::nullopt)) {
      data.rows = index_range(0, labels->rows());
      data.targets = task.is_classification() ? checked_classes(*labels, task)
                                              : checked_targets(*labels, task);
      result.own_targets[set] = data.targets;
    }
    if (const Path path = set_file(set, "decisions"); exists(path))
      result.decisions[set] = parse_npy(Bytes(read_file(path, max_data_bytes)));
    const std::optional<Array> predictions = read_part(set, "predictions", data.size());
    std::optional<Array> scores = read_part(set, "scores", data.size());
    if (!predictions && !scores) throw InputError("it wrote neither predictions nor scores");
    if (task.is_multilabel || task.is_segmentation())
      return judge_labels(subject_, data, predictions, scores);
    if (task.is_regression() && predictions) scores = predictions;
    const std::vector<float> classes = task.is_classification() && predictions
                                           ? checked_classes(*predictions, task)
                                           : std::vector<float>();
    std::vector<float> outputs = scores ? checked_outputs(*scores, subject_)
                                        : std::vector<float>(data.size() * task.outputs);
    for (std::size_t row = 0; row < classes.size() && !scores; ++row)
      outputs[(row * task.outputs) + static_cast<std::size_t>(classes[row])] = 1;
    Outcomes outcomes = engine::judge_outputs(std::move(outputs), task, subject_.recipe.loss, data);
    // A classifier's own decision, such as a vote, need not be its largest score.
    for (std::size_t row = 0; row < classes.size(); ++row)
      outcomes.classes[row] = static_cast<std::uint16_t>(classes[row]);
    return outcomes;
  }

  const Subject& subject_;
  const Program& program_;
  const Job& job_;
  const ProgramRequest& request_;
  const Workspace& workspace_;
};

}  // namespace

ProgramResult run_program_job(const Subject& subject, const Job& job,
                              const ProgramRequest& request) {
  ProgramResult result =
      run_program_job(subject, job, request, Workspace(*subject.program, request.name));
  if (!result.instance.reason.starts_with(out_of_shared_gpu_memory)) return result;
  // Whether a mutant crashes must not depend on the jobs that ran beside it.
  ProgramRequest alone = request;
  alone.hook_options["gpu_alone"] = true;
  return run_program_job(subject, job, alone, Workspace(*subject.program, request.name));
}

ProgramResult run_program_job(const Subject& subject, const Job& job, const ProgramRequest& request,
                              const Workspace& workspace) {
  return ProgramJob(subject, job, request, workspace).run();
}

}  // namespace deepassay
