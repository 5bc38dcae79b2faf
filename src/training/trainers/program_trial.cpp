#include <algorithm>

#include "core/hash.hpp"
#include "project/program/program.hpp"
#include "training/capabilities.hpp"
#include "training/trainers/program_job.hpp"
#include "training/trainers/trial_request.hpp"
#include "training/trials/sets.hpp"

namespace deepassay {
namespace {

/// A few steps are enough for changed data to show in the losses, and keep each trial cheap.
constexpr std::size_t brief_steps = 4;
/// The first two steps measure the penalty. A layer that feeds one whose weights start at 0 gets
/// its first gradient only in the second step after those.
constexpr std::size_t inspected_steps = 8;
/// A fingerprint of outputs uses only this many test rows, so that a short trial stays cheap.
constexpr std::size_t probe_rows = 256;

std::optional<double> trial_time_limit(const Program& program) {
  // A busy machine can take many seconds to start Python and import a framework.
  constexpr double allowance_for_starting = 30;
  if (program.timeout || !program.description.contains("seconds")) return program.timeout;
  return allowance_for_starting +
         (program.time_factor * number_from(program.description.at("seconds")));
}

std::optional<std::size_t> step_limit(const TrialRequest& request) {
  const Trial& trial = request.trial;
  if (trial.length == TrialLength::none) return 0;
  if (trial.length == TrialLength::whole || !capabilities_of(request.subject).has_steps)
    return std::nullopt;
  const std::size_t least = trial.inspects ? inspected_steps : brief_steps;
  if (trial.length == TrialLength::brief) return least;
  return std::max(
      least, static_cast<std::size_t>(request.trial.most_epochs()) * request.steps_per_epoch());
}

ProgramRequest program_request_for(const TrialRequest& request) {
  const Program& program = *request.subject.program;
  const Trial& trial = request.trial;
  const bool is_estimator = program.is_script() && !capabilities_of(request.subject).has_steps;
  ProgramRequest wanted{
      .name = request.trial.key,
      .time_limit = trial_time_limit(program),
      .stop_after_steps = step_limit(request),
      .weights = request.weights,
      .wants_weights = trial.length == TrialLength::whole && !is_estimator,
      .wants_trace =
          capabilities_of(request.subject).has_steps && trial.length != TrialLength::none,
      .raw_files = request.files,
      .gives_labels = request.files.empty() && trial.change.kind != TableChange::Kind::none,
      .hook_options = {
          {"trace_gradients", trial.inspects},
          {"inspect", trial.inspects},
          {"blocks", trial.inspects},
          {"decisions", is_estimator},
          {"sample_rows", trial.length == TrialLength::brief ? Json(brief_trial_rows) : Json()},
          {"replaced", Json::array()}}};
  for (const auto& [name, copy] : request.files)
    wanted.hook_options["replaced"].push_back((program.folder / name).lexically_normal().string());
  return wanted;
}

void record_trace(const ProgramResult& result, Observation& seen) {
  const engine::LossCurve& curve = result.instance.curve;
  seen.epochs = curve.loss.size();
  double step = 0;
  for (const Json& traced : result.trace) {
    seen.learning_rates[++step] = number_from(traced.value("rate", Json()));
    seen.training_loss[step] = number_from(traced.value("loss", Json()));
  }
  for (const Json& evaluation : result.facts.value("evaluations", Json::array()))
    seen.held_out_loss[number_from(evaluation.at(0))] = number_from(evaluation.at(1));
  if (!result.trace.empty()) return;
  for (std::size_t epoch = 0; epoch < seen.epochs; ++epoch) {
    seen.training_loss[++step] = curve.loss[epoch];
    if (epoch < curve.validation_loss.size())
      seen.held_out_loss[step] = curve.validation_loss[epoch];
  }
}

/// The fingerprint covers the loss of every step or, without steps, the outputs on the last set.
void take_fingerprint(const TrialRequest& request, const ProgramResult& result, Observation& seen) {
  if (capabilities_of(request.subject).has_steps) {
    seen.fingerprint = digest_of(to_text(result.trace) + weights_fingerprint(result.weights));
    return;
  }
  const std::vector<float>& outputs = result.instance.outcomes.back().outputs;
  seen.fingerprint = digest_of(Array({std::ssize(outputs)}, outputs).bytes());
  seen.is_coarse =
      std::ranges::all_of(outputs, [](float value) { return value == 0 || value == 1; });
}

void require_success(const ProgramResult& result) {
  const Instance& instance = result.instance;
  if (instance.status == Instance::Status::not_applicable) throw TrialFailure(instance.reason);
  if (instance.has_failed())
    throw TrialFailure(fmt::format("the program failed: {}", instance.reason));
  if (const Json bypassed = result.facts.value("bypassed", Json::array()); !bypassed.empty()) {
    throw TrialFailure(
        fmt::format("the script opens {} by an absolute path, so that no changed copy "
                    "can take its place; a relative path avoids that",
                    bypassed[0].get<std::string>()));
  }
}

}  // namespace

Observation run_program_trial(const TrialRequest& request) {
  Subject subject = request.subject;
  Job job = original_jobs(subject, request.trial.seed + 1).back();
  job.first_set = subject.sets.size();
  if (request.trial.evaluates) subject.sets.push_back({"test", subject.test()});
  std::size_t set = subject.sets.size();
  subject.sets.insert(subject.sets.end(), request.trial.queries.begin(),
                      request.trial.queries.end());
  if (!capabilities_of(subject).has_steps)
    subject.sets.push_back(
        {"fingerprint", rows_of(*subject.test(), drawn_rows(*subject.test(), probe_rows))});

  ProgramResult result = run_program_job(subject, job, program_request_for(request));
  require_success(result);
  subject.program->require_files_unchanged();
  Observation seen;
  record_trace(result, seen);
  if (result.instance.status == Instance::Status::diverged) {
    seen.divergence = result.instance.reason;
    seen.is_coarse = true;
    return seen;
  }
  take_fingerprint(request, result, seen);
  seen.weights = std::move(result.weights);
  Fields facts = Fields::reading(result.facts);
  seen.declare(facts);
  if (request.trial.evaluates) {
    const auto own = result.own_targets.find(job.first_set);
    seen.targets = own == result.own_targets.end() ? subject.test()->targets() : own->second;
    seen.test = result.instance.outcomes[job.first_set];
    if (!subject.program->is_script()) seen.moments["test"] = input_moments(*subject.test());
  }
  for (const NamedSet& query : request.trial.queries) {
    seen.answers[query.name] = {result.instance.outcomes[set], result.decisions[set]};
    ++set;
  }
  return seen;
}

}  // namespace deepassay
