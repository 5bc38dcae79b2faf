#include "training/trainers/trial_run.hpp"

#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "core/process/temporary_folder.hpp"
#include "training/capabilities.hpp"
#include "training/trainers/trial_data.hpp"
#include "training/trainers/trial_request.hpp"
#include "training/trials/sets.hpp"

namespace deepassay {
namespace {

std::string trial_entry(const Trial& trial) { return trial.key + ".trial"; }

/// Unchanged trials get copies of the files too, so that two trials differ only in their values.
void change_trial_data(TrialRequest& request, const TrialData& data, const Path& folder) {
  std::vector<DataTable> changed = data.tables();
  for (DataTable& table : changed) request.trial.change.apply(table);
  if (data.has_files()) {
    request.files = data.files().write_copies(changed, folder);
    return;
  }
  const Subject& subject = data.subject();
  request.subject = with_tables(subject, data.tables(), changed);
  if (request.trial.length != TrialLength::brief || !capabilities_of(subject).takes_inputs) return;
  request.subject.sets[Subject::train_index].data = rows_of(
      *request.subject.train(), spread_rows(*subject.train(), subject.task, brief_trial_rows));
}

Observation run_trial(const Trial& trial, const TrialData& data, Weights weights,
                      const engine::Device& device) {
  throw_if_interrupted();
  const TemporaryFolder folder;
  TrialRequest request{trial, data.subject(), {}, std::move(weights)};
  change_trial_data(request, data, folder.path());
  return request.subject.program ? run_program_trial(request) : run_engine_trial(request, device);
}

/// The checks ask for the model's own trial first, so it is trained here only if it was lost since.
Weights weights_under_test(const TrialData& data, Store& store, const engine::Device& device) {
  if (!data.subject().file_weights.empty()) return data.subject().file_weights;
  const Trial model = data.model_trial();
  const std::optional<Entry> stored = store.load(trial_entry(model));
  return (stored ? Observation::of(*stored) : run_trial(model, data, {}, device)).weights;
}

Instance instance_with(Observation seen) {
  Instance instance{.cpu = seen.cpu};
  instance.observation = std::make_shared<const Observation>(std::move(seen));
  return instance;
}

}  // namespace

std::optional<Instance> recall_trial(const Job& job, Store& store) {
  const std::optional<Entry> stored = store.load(trial_entry(*job.trial));
  if (!stored) return std::nullopt;
  Observation seen = Observation::of(*stored);
  // An entry without a processor is from a release that ran every trial where it was asked for.
  if (seen.cpu.empty()) seen.cpu = job.trial->data->cpu();
  return instance_with(std::move(seen));
}

Instance complete_trial(const Job& job, Store& store, const engine::Device& device) {
  const Trial& trial = *job.trial;
  const TrialData& data = *trial.data;
  try {
    Observation seen = run_trial(
        trial, data,
        trial.length == TrialLength::none ? weights_under_test(data, store, device) : Weights(),
        device);
    if (trial.length != TrialLength::whole || trial.key != data.model_trial().key)
      seen.weights.clear();
    seen.cpu = cpu_type();
    store.save(trial_entry(trial), seen.entry());
    return instance_with(std::move(seen));
  } catch (const TrialFailure& failure) {
    return {Instance::Status::crashed, failure.what()};
  } catch (const std::bad_alloc&) {
    // A crashed instance would only make a check inconclusive, though the subject is not at fault.
    throw RunError("out of memory; try fewer --jobs");
  }
}

}  // namespace deepassay
