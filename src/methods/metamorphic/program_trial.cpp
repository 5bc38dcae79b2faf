#include <algorithm>

#include "core/hash.hpp"
#include "methods/metamorphic/errand.hpp"
#include "methods/metamorphic/sets.hpp"
#include "project/program/program.hpp"
#include "training/trainers/program_job.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr std::size_t brief_steps = 4;
/// Two measure the penalty. A layer behind one that starts at 0 learns from the second real step.
constexpr std::size_t inspected_steps = 8;
constexpr std::size_t probe_rows = 256;

std::optional<double> time_limit(const Program& program) {
  constexpr double allowance_for_starting = 30;
  if (program.timeout || !program.description.contains("seconds")) return program.timeout;
  return allowance_for_starting +
         (program.time_factor * number_from(program.description.at("seconds")));
}

std::optional<std::size_t> step_limit(const Errand& errand) {
  const Trial& trial = errand.trial;
  if (trial.length == Length::none) return 0;
  if (trial.length == Length::whole || !has_steps(errand.subject)) return std::nullopt;
  const std::size_t least = trial.inspects ? inspected_steps : brief_steps;
  if (trial.length == Length::brief) return least;
  return std::max(least,
                  static_cast<std::size_t>(errand.epochs()) * steps_per_epoch(errand.subject));
}

ProgramRequest request_for(const Errand& errand) {
  const Program& program = *errand.subject.program;
  const Trial& trial = errand.trial;
  const bool is_estimator = program.is_script() && !has_steps(errand.subject);
  ProgramRequest request{
      .name = errand.key,
      .time_limit = time_limit(program),
      .stop_after_steps = step_limit(errand),
      .weights = errand.weights,
      .wants_weights = trial.length == Length::whole && !is_estimator,
      .wants_trace = has_steps(errand.subject) && trial.length != Length::none,
      .raw_files = errand.files,
      .gives_labels = errand.files.empty() && trial.change,
      .hook_options = {{"trace_gradients", trial.inspects},
                       {"inspect", trial.inspects},
                       {"blocks", trial.inspects},
                       {"decisions", is_estimator},
                       {"sample_rows", trial.length == Length::brief ? Json(brief_rows) : Json()},
                       {"replaced", Json::array()}}};
  for (const auto& [name, copy] : errand.files)
    request.hook_options["replaced"].push_back((program.folder / name).lexically_normal().string());
  return request;
}

void follow(const ProgramResult& result, Observation& seen) {
  const engine::LossCurve& curve = result.instance.curve;
  seen.epochs = curve.loss.size();
  double step = 0;
  for (const Json& traced : result.trace) {
    seen.rates[++step] = number_from(traced.value("rate", Json()));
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

/// By the loss of every step, or else by the outputs on the last set.
void take_fingerprint(const Errand& errand, const ProgramResult& result, Observation& seen) {
  if (has_steps(errand.subject)) {
    seen.fingerprint = digest_of(to_text(result.trace) + digest_of_weights(result.weights));
    return;
  }
  const std::vector<float>& outputs = result.instance.outcomes.back().outputs;
  seen.fingerprint = digest_of(Array({std::ssize(outputs)}, outputs).bytes());
  seen.is_coarse =
      std::ranges::all_of(outputs, [](float value) { return value == 0 || value == 1; });
}

void require_success(const ProgramResult& result) {
  const Instance& instance = result.instance;
  if (instance.status == Instance::Status::not_applicable) throw Undecided(instance.reason);
  if (instance.has_failed())
    throw Undecided(fmt::format("the program failed: {}", instance.reason));
  if (const Json bypassed = result.facts.value("bypassed", Json::array()); !bypassed.empty()) {
    throw Undecided(
        fmt::format("the script opens {} by an absolute path, so that no changed copy "
                    "can take its place; a relative path avoids that",
                    bypassed[0].get<std::string>()));
  }
}

}  // namespace

Observation run_by_program(const Errand& errand) {
  Subject subject = errand.subject;
  Job job = original_jobs(subject, errand.trial.seed + 1).back();
  job.first_set = subject.sets.size();
  if (errand.trial.evaluates) subject.sets.push_back({"test", subject.test()});
  std::size_t set = subject.sets.size();
  subject.sets.insert(subject.sets.end(), errand.queries.begin(), errand.queries.end());
  if (!has_steps(subject))
    subject.sets.push_back(
        {"fingerprint", rows_of(*subject.test(), drawn_rows(*subject.test(), probe_rows))});

  ProgramResult result = run_program_job(subject, job, request_for(errand));
  require_success(result);
  subject.program->require_files_unchanged();
  Observation seen;
  follow(result, seen);
  if (result.instance.status == Instance::Status::diverged) {
    seen.divergence = result.instance.reason;
    seen.is_coarse = true;
    return seen;
  }
  take_fingerprint(errand, result, seen);
  seen.weights = std::move(result.weights);
  seen.facts["moments"] = result.facts.value("moments", Json::object());
  if (result.facts.contains("inspection")) seen.facts["inspection"] = result.facts.at("inspection");
  if (errand.trial.evaluates) {
    const auto own = result.own_targets.find(job.first_set);
    seen.targets = own == result.own_targets.end() ? subject.test()->targets() : own->second;
    seen.test = result.instance.outcomes[job.first_set];
    if (!subject.program->is_script()) seen.facts["moments"]["test"] = moments_of(*subject.test());
  }
  for (const NamedSet& query : errand.queries) {
    seen.answers[query.name] = {result.instance.outcomes[set], result.decisions[set]};
    ++set;
  }
  return seen;
}

}  // namespace deepassay::metamorphic
