#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "methods/availability.hpp"
#include "methods/mutation/settings.hpp"
#include "methods/mutation/shard.hpp"
#include "training/job.hpp"

namespace deepassay::mutation {

struct Mutant {
  /// The id has the form OPERATOR[:VALUE][@LAYER].
  std::string id;
  /// The operator is null for the control.
  const Operator* kind = nullptr;
  OperatorValue value;
  std::optional<std::string> layer;
  std::string description;
  std::shared_ptr<const Variant> variant;
  /// This is set for a post-training mutant, whose instance i is an edit of original i.
  std::shared_ptr<const ModelEdit> after_training;
  Stream stream{0};
  /// See Job::stages.
  std::vector<std::shared_ptr<const Variant>> stages;
  /// A probe is a mutant that binary search asked for, so it enters no k-score.
  bool probe = false;
  /// The mutant trains exactly as the original does, or as an earlier mutant does.
  bool no_op = false;
  std::optional<std::string> same_as;

  bool is_idle() const { return no_op || same_as; }
  std::string idle_reason() const;
};

struct Search {
  const Operator* kind = nullptr;
  SearchRange range;
};

/// The mutants of a campaign: the grids at once, and probes as binary search asks for them.
///
/// A mutant's id names its random stream, so ids are part of the store's keys. Of the mutants that
/// would train alike, only the first one made is trained. The order in which they are made
/// therefore matters, and speculation must use possible_probe(), which records nothing.
class Plan {
 public:
  /// Throws InputError if the settings do not suit the subject or an operator.
  Plan(const Subject& subject, Settings settings);

  const Subject& subject() const { return context_.subject; }
  const OperatorContext& context() const { return context_; }
  const Settings& settings() const { return settings_; }
  const std::vector<Mutant>& mutants() const { return mutants_; }
  const std::vector<Search>& searches() const { return searches_; }
  const std::vector<Availability::LeftOut>& inapplicable() const { return inapplicable_; }

  /// Keeps only this shard's part of the control, the mutants and the searches. Every shard needs
  /// all the originals, to judge by.
  void keep_only(const Shard& shard);

  /// Makes the campaign one that the budget has ended. As after early stopping, only the test set
  /// is then scored, and by so many originals.
  void cut_short(std::size_t originals);

  /// Warns of choices that are allowed but probably not meant.
  Names warnings() const;

  /// The control is the original, retrained with other seeds.
  Mutant control() const;
  /// Equal values give equal mutants.
  Mutant probe(const Search& search, double value);

  /// Returns what probe() would give now, but does not record it.
  Mutant possible_probe(const Search& search, double value) const;

  stats::KillRule kill_rule(double least_difference = 0) const;
  /// Returns the index of the first of the subject's sets that instances are evaluated on.
  std::size_t first_set() const { return settings_.quick ? Subject::test_index : 0; }

  /// Returns whether the mutant gets any instances.
  bool trains(const Mutant& mutant) const;
  /// A quick campaign has only one original, whatever the count.
  std::vector<Job> original_jobs(std::size_t count) const;
  Job job(const Mutant& mutant, std::size_t instance) const;
  /// Returns no jobs for a mutant that is not trained.
  std::vector<Job> jobs(const Mutant& mutant, std::size_t count) const;

 private:
  void add_operator(const OperatorRequest& request);
  void add_grid(const OperatorRequest& request, const Layer* layer);
  /// Later mutants that behave as this one does are named as its duplicates.
  Mutant make_mutant(const Operator& kind, const OperatorValue& value, const Layer* layer);
  /// Returns the mutant, and the text that identifies how it trains.
  std::pair<Mutant, std::string> draft_mutant(const Operator& kind, const OperatorValue& value,
                                              const Layer* layer) const;

  Settings settings_;
  OperatorContext context_;
  Job first_original_;
  std::string original_behaviour_;
  /// The id of the first mutant with each behaviour.
  std::map<std::string, std::string> first_with_behaviour_;
  std::vector<Mutant> mutants_;
  std::vector<Search> searches_;
  std::vector<Availability::LeftOut> inapplicable_;
  bool has_control_ = true;
};

}  // namespace deepassay::mutation
