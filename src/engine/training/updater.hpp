#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/network/network_node.hpp"
#include "engine/network/used_rows.hpp"
#include "model/recipe.hpp"

namespace deepassay::engine {

/// Applies an optimiser, its clipping and the constraints to a list of parameters.
class Updater {
 public:
  Updater(const Recipe& recipe, const std::vector<Parameter>& parameters, const Device& device);

  /// Takes one gradient per trainable parameter, and factors on the learning rate and momentum. Of
  /// the tables whose gradients are in `rows`, it skips the rows that the optimiser would not
  /// change.
  void step(std::vector<Tensor> gradients, double rate_factor, double momentum_factor,
            const GradientRows& rows = {});

  /// Makes the next step use `squares` in place of those parameters' squared gradients.
  void use_squares(const LookupSquares& squares, const std::vector<Tensor>& gradients);

  /// The moving average of each trainable parameter, if the optimiser keeps one.
  const std::map<std::string, Tensor>& averages() const { return averages_; }

  /// A slot holds a parameter and its optimiser state.
  struct Slot {
    Tensor weight;
    Tensor first;
    Tensor second;
    /// This indexes the gradients that step() receives.
    std::size_t index = 0;
    /// Only AMSGrad and centered RMSprop have a third running value.
    Tensor third;
    /// If this is set, all other rows of the table have a gradient of 0 and stay as they are.
    std::optional<UsedRows> moving_rows;
  };

  struct StepCounter {
    /// Steps are counted from 1.
    double step = 0;
    /// Nadam's running product of momenta.
    double momentum_product = 1;
  };

 private:
  struct SlotGroup {
    ParameterGroup settings;
    std::vector<Slot> slots;
    StepCounter counter;
    /// On a GPU, this holds the running values of all slots end to end, and theirs are views of it.
    Slot joined;
  };

  /// Returns whether an update is due, and then replaces the gradients by their accumulated mean.
  bool accumulate(std::vector<Tensor>& gradients);
  void update(std::vector<Tensor> gradients, double rate_factor, const GradientRows& rows);
  void note_moving_rows(Slot& slot, const Tensor& gradient, const GradientRows& rows,
                        bool is_first) const;
  void update_averages();

  /// The optimiser's settings for the current step.
  Optimizer optimizer_;
  double first_learning_rate_;
  /// The name of the momentum setting, or null for a rule without momentum.
  const char* momentum_name_ = nullptr;
  double first_momentum_ = 0;
  Clipping clipping_;
  Device device_;
  /// The last group holds the parameters that no other group names.
  std::vector<SlotGroup> groups_;
  /// The name of the rule, which a setting such as `amsgrad` may choose.
  std::string rule_;
  std::vector<Parameter> trainable_;
  /// This counts the finished batches, including those whose gradients were only accumulated.
  std::int64_t batches_ = 0;
  std::vector<Tensor> accumulated_;
  std::map<std::string, Tensor> averages_;
};

}  // namespace deepassay::engine
