#pragma once

#include "methods/mutation/plan.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::improve {

using Data = std::shared_ptr<const Dataset>;

/// For each instance and input, how well it did: 1 or 0 for a class, or minus the error.
using Grades = std::vector<std::vector<double>>;

/// Asks a campaign's models about sets that are not the subject's.
class Jury {
 public:
  /// Trains and evaluates what the store lacks. Throws RunError if a job fails.
  Jury(const mutation::Plan& plan, Runner& runner, const std::vector<Data>& sets,
       std::vector<std::vector<Job>> groups, const std::string& stage);

  /// Reads the groups from `first` to before `end` back, on several threads.
  void revisit(std::size_t first, std::size_t end, const GroupConsumer& consume) const;

  /// On one of the sets. NaN where an instance diverged.
  Grades grades(const std::vector<Instance>& instances, std::size_t set) const;

  /// The subject's metric on these sets together, for each instance.
  std::vector<double> scores(const std::vector<Instance>& instances,
                             const std::vector<std::size_t>& sets) const;

 private:
  Runner& runner_;
  Subject subject_;
  std::size_t first_set_;
  std::vector<std::vector<Job>> groups_;
};

/// Each has instances of its own. Inputs that were chosen with some instances tell those from any
/// others, so they must judge neither the gain nor a later campaign.
enum class Role : std::uint8_t { campaign, search, confirmation };

/// As many as the campaign has, of the original if there is no mutant.
std::vector<Job> instances_of(const mutation::Plan& plan, const mutation::Mutant* mutant,
                              Role role);

}  // namespace deepassay::improve
