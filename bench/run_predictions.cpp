// Trains a project's original and its grid mutants from one seed, and saves what each run predicts
// on the test set. Each model gets a file ID.npy, with one entry for each run.
//
//   run_predictions PROJECT.yaml SEED HEALTHY_RUNS RUNS_OF_A_MUTANT FOLDER
#include <cmath>
#include <iostream>
#include <span>

#include "core/platform.hpp"
#include "formats/npy.hpp"
#include "methods/mutation/plan.hpp"
#include "project/project.hpp"
#include "training/runners/local_runner.hpp"

namespace deepassay::mutation {
namespace {

void save_runs(const Subject& subject, Runner& runner, std::vector<Job> jobs, const Path& file) {
  if (jobs.empty()) return;
  for (Job& job : jobs) {
    // Only an original keeps its outputs.
    job.original = true;
    job.first_set = Subject::test_index;
  }
  const std::size_t rows = subject.test()->rows();
  const std::size_t size = rows * subject.task.outputs;
  std::vector<float> outputs(jobs.size() * size, NAN);
  runner.run(subject, jobs, "runs", [&](std::size_t index, const Instance& instance) {
    if (instance.status != Instance::Status::trained) return;
    std::ranges::copy(instance.outcomes[Subject::test_index].outputs, &outputs[index * size]);
  });
  const Shape shape{std::ssize(jobs), static_cast<std::int64_t>(rows),
                    static_cast<std::int64_t>(subject.task.outputs)};
  write_atomically(file, to_npy(Array(shape, std::move(outputs))));
}

void save_all(const Names& words) {
  const Path file = words[1];
  const Path folder = words[5];
  Project project = make_project(read_project_file(file), file.parent_path());
  project.subject.seed = std::stoull(words[2]);
  const Plan plan(project.subject, read_settings(project.section("mutation"), project.subject, {}));
  Store store(file.parent_path() / ".deepassay");
  LocalRunner runner(store, {.workers = usable_cores(), .keep_weights = KeepWeights::none});
  save_runs(plan.subject(), runner, plan.original_jobs(std::stoul(words[3])),
            folder / "original.npy");
  for (const Mutant& mutant : plan.mutants())
    save_runs(plan.subject(), runner, plan.jobs(mutant, std::stoul(words[4])),
              folder / (mutant.id + ".npy"));
}

}  // namespace
}  // namespace deepassay::mutation

int main(int argc, char** argv) {
  try {
    if (argc != 6) {
      throw deepassay::InputError(
          "usage: run_predictions PROJECT.yaml SEED HEALTHY_RUNS RUNS_OF_A_MUTANT FOLDER");
    }
    const std::span words(argv, 6);
    deepassay::mutation::save_all({words.begin(), words.end()});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
