#include "training/trainers/script_workers.hpp"

#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "core/stopwatch.hpp"
#include "project/program/gpu_share.hpp"
#include "project/program/workspace.hpp"
#include "project/sets/targets.hpp"
#include "training/capabilities.hpp"
#include "training/trainers/program_job.hpp"

namespace deepassay {
namespace {

/// Each worker holds a framework and the script's data, so memory limits them before cores do.
constexpr int most_script_workers = 8;

std::size_t most_workers_for(const Subject& subject, bool trains) {
  // Two trainings need not give the same bits, and no share of a GPU is set aside for workers.
  if (trains || gpu_capacity(*subject.program) || !capabilities_of(subject).runs_in_parallel)
    return 1;
  return static_cast<std::size_t>(std::min(usable_cores(), most_script_workers));
}

bool gives_probabilities(const Subject& subject) {
  const std::string function = final_function(subject.graph);
  if (function == "softmax" || function.ends_with("sigmoid")) return true;
  const Loss& loss = subject.recipe.loss;
  return function != "log_softmax" && !loss.from_logits &&
         (loss.name.ends_with("crossentropy") || !capabilities_of(subject).shows_network);
}

/// Returns the job's field "serve", which hook/worker/server.py reads.
Json serving_fields(const Subject& subject, const Path& folder) {
  return {{"folder", folder.string()},
          {"outputs", subject.task.outputs},
          {"classes", subject.task.classes},
          {"threshold", subject.task.threshold},
          {"probabilities", gives_probabilities(subject)}};
}

}  // namespace

class ScriptWorkers::Worker {
 public:
  explicit Worker(const ScriptWorkers& owner)
      : program_(*owner.subject_.program),
        workspace_(program_, "worker"),
        loaded_(owner.start_),
        process_(workspace_.folder(), [this, &owner] { return run(owner); }) {}

  bool is_alive() const { return process_.is_alive(); }

  Message ask(const Weights& weights, const Message& request) {
    // Edits share the arrays that they leave alone, so only the others are sent.
    Message load{{{"ask", "load"}, {"names", Json::array()}}};
    for (const auto& [name, array] : weights) {
      const auto known = loaded_.find(name);
      if (known != loaded_.end() && known->second.bytes().data() == array.bytes().data()) continue;
      load.fields["names"].push_back(name);
      load.arrays.push_back(array);
    }
    if (!load.arrays.empty()) checked(process_.ask(load));
    loaded_ = weights;
    return checked(process_.ask(request));
  }

 private:
  std::string run(const ScriptWorkers& owner) const {
    ProgramRequest request{.weights = owner.start_};
    if (!owner.start_.empty()) request.stop_after_steps = 0;
    request.hook_options["serve"] = serving_fields(owner.subject_, workspace_.folder());
    return run_program_job(owner.subject_, owner.job_, request, workspace_).instance.reason;
  }

  Message checked(Message answer) const {
    if (!answer.fields.contains("error")) return answer;
    program_.announce(fmt::format("{} said: {}", printable(program_.name()),
                                  printable(program_.without_secrets(answer.fields.at("said")))));
    throw ExtensionError(answer.fields.at("error").get<std::string>());
  }

  const Program& program_;
  Workspace workspace_;
  Weights loaded_;
  PipedPython process_;
};

ScriptWorkers::ScriptWorkers(Subject subject, Job job, Weights start)
    : subject_(std::move(subject)),
      job_(std::move(job)),
      start_(std::move(start)),
      most_workers_(most_workers_for(subject_, start_.empty())) {
  job_.first_set = subject_.sets.size();
}

ScriptWorkers::~ScriptWorkers() = default;

std::string ScriptWorkers::digest() const { return job_.key({}); }

Message ScriptWorkers::ask(const Weights& weights, const Message& request) {
  std::unique_ptr<Worker> worker;
  try {
    worker = take();
    Message answer = worker->ask(weights, request);
    give_back(std::move(worker));
    return answer;
  } catch (const ExtensionError& error) {
    if (worker) give_back(nullptr);
    throw RunError("the model of {} could not be questioned: {}",
                   printable(subject_.program->name()), error.what());
  } catch (...) {
    if (worker) give_back(nullptr);
    throw;
  }
}

// Starting a script takes seconds, so another one starts only once the waiting has cost more.
std::unique_ptr<ScriptWorkers::Worker> ScriptWorkers::take() {
  std::unique_lock lock(mutex_);
  while (true) {
    running_ -= std::erase_if(idle_, [](const auto& worker) { return !worker->is_alive(); });
    if (!idle_.empty()) {
      std::unique_ptr<Worker> worker = std::move(idle_.back());
      idle_.pop_back();
      return worker;
    }
    if (running_ == 0 ||
        (running_ < most_workers_ && starting_seconds_ && waited_seconds_ > 2 * *starting_seconds_))
      break;
    const Stopwatch waiting;
    returned_.wait_for(lock, std::chrono::milliseconds(100));
    waited_seconds_ += waiting.seconds();
    throw_if_interrupted();
  }
  ++running_;
  starting_seconds_.reset();
  lock.unlock();
  const Stopwatch starting;
  std::unique_ptr<Worker> worker;
  try {
    worker = std::make_unique<Worker>(*this);
    worker->ask(start_, {{{"ask", "ready"}}});
  } catch (...) {
    give_back(nullptr);
    throw;
  }
  lock.lock();
  starting_seconds_ = starting.seconds();
  waited_seconds_ = 0;
  return worker;
}

void ScriptWorkers::give_back(std::unique_ptr<Worker> worker) {
  const std::scoped_lock lock(mutex_);
  if (worker) {
    idle_.push_back(std::move(worker));
  } else {
    --running_;
  }
  returned_.notify_one();
}

}  // namespace deepassay
