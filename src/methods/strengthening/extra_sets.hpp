#pragma once

#include "methods/mutation/plan.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::strengthening {

using DatasetPtr = std::shared_ptr<const Dataset>;

/// How well each instance did on each input: 1 or 0 for a class, or minus a regression's error.
using InputScores = std::vector<std::vector<double>>;

/// Evaluates groups of a campaign's instances on sets that are not the subject's.
class ExtraSetEvaluator {
 public:
  /// Trains and evaluates what the store lacks. Throws RunError if a job fails.
  ExtraSetEvaluator(const mutation::Plan& plan, Runner& runner, const std::vector<DatasetPtr>& sets,
                    std::vector<std::vector<Job>> groups, const std::string& stage);

  /// Reads the groups from `first` to before `end` back, on several threads.
  void revisit(std::size_t first, std::size_t end, const GroupConsumer& consume) const;

  /// Scores the inputs of one of the sets. They are NaN where an instance diverged.
  InputScores input_scores(const std::vector<Instance>& instances, std::size_t set) const;

  /// Returns the subject's metric on these sets together, for each instance.
  std::vector<double> metric_values(const std::vector<Instance>& instances,
                                    const std::vector<std::size_t>& sets) const;

 private:
  Runner& runner_;
  Subject subject_;
  std::size_t first_set_;
  std::vector<std::vector<Job>> groups_;
};

/// New test inputs are picked because certain trained models fail on them. Scoring them on those
/// same models would overstate the gain, and would even kill the control. So each role has
/// instances of its own, and a later campaign on the new set is fair too.
enum class InstanceRole : std::uint8_t { campaign, search, confirmation };

/// Returns as many jobs as the campaign has instances. A null mutant stands for the original.
std::vector<Job> instances_of(const mutation::Plan& plan, const mutation::Mutant* mutant,
                              InstanceRole role);

}  // namespace deepassay::strengthening
