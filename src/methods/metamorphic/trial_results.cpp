#include "methods/metamorphic/trial_results.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/registry.hpp"

namespace deepassay::metamorphic {
namespace {

std::string query_name(const NamedSet& query) {
  return digest_of(query.name + query.data->digest());
}

bool share_processor(const std::vector<const Observation*>& seen) {
  return std::ranges::all_of(seen,
                             [&](const Observation* one) { return one->cpu == seen[0]->cpu; });
}

}  // namespace

void TrialResults::add_queries(const std::vector<NamedSet>& queries) {
  for (const NamedSet& query : queries) {
    if (find_named(queries_, query_name(query)) == nullptr)
      queries_.push_back({query_name(query), query.data});
  }
}

Job TrialResults::job(Trial trial) const {
  if (trial.is_for_queries || data_->prepared(trial).key == data_->model_trial().key)
    trial.queries = queries_;
  return trial_job(data_, std::move(trial));
}

std::vector<const Observation*> TrialResults::observe_all(const std::vector<Trial>& trials) {
  Names keys;
  for (const Trial& trial : trials) {
    Job wanted = job(trial);
    // A trial that only predicts starts from the weights that the model's trial has stored.
    if (wanted.trial->length == TrialLength::none && data_->subject().file_weights.empty()) model();
    const std::string& key = keys.emplace_back(wanted.trial->key);
    if (!instances_.contains(key) &&
        std::ranges::none_of(pending_, [&](const Job& other) { return other.trial->key == key; }))
      pending_.push_back(std::move(wanted));
  }
  std::vector<const Observation*> seen;
  for (const std::string& key : keys) {
    const auto found = instances_.find(key);
    if (found == instances_.end()) throw TrialsPending();
    if (!found->second.observation) throw Undecided(found->second.reason);
    seen.push_back(found->second.observation.get());
  }
  return seen;
}

// On a cluster, trials may have run on different processor types. They then run again in one task.
std::vector<const Observation*> TrialResults::observe_comparable(std::vector<Trial> trials) {
  std::vector<const Observation*> seen = observe_all(trials);
  if (share_processor(seen)) return seen;
  std::string keys;
  for (const Trial& trial : trials) keys += data_->prepared(trial).key;
  for (Trial& trial : trials) trial.group = digest_of(keys);
  seen = observe_all(trials);
  if (!share_processor(seen))
    throw Undecided(
        "its runs were spread over different types of processor, which round differently");
  return seen;
}

bool TrialResults::differ(const std::vector<Trial>& pair) {
  const std::vector<const Observation*> seen = observe_comparable(pair);
  return seen[0]->fingerprint != seen[1]->fingerprint;
}

const Observation& TrialResults::model() {
  const Observation& seen = observe(data_->model_trial());
  if (seen.divergence || !seen.test.finite) throw Undecided("the model's outputs are not finite");
  return seen;
}

const QueryAnswer& TrialResults::answer(const NamedSet& query) {
  const std::string name = query_name(query);
  if (const Observation& own = model(); own.answers.contains(name)) return own.answers.at(name);
  // The model's trial was stored by a run that did not have this query.
  return observe({.length = TrialLength::none, .is_for_queries = true}).answers.at(name);
}

void TrialResults::record(const Job& job, Instance instance) {
  instances_[job.trial->key] = std::move(instance);
}

}  // namespace deepassay::metamorphic
