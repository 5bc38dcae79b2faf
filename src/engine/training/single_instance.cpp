// Trains one instance at a time.
#include <c10/core/GradMode.h>

#include <algorithm>

#include "core/interrupt.hpp"
#include "engine/network/network.hpp"
#include "engine/network/plan/plain_losses.hpp"
#include "engine/training/batch_memory.hpp"
#include "engine/training/instance_group.hpp"
#include "engine/training/objective.hpp"
#include "engine/training/updater.hpp"

namespace deepassay::engine {
namespace {

class SingleInstance final : public InstanceGroup {
 public:
  SingleInstance(const Training& training, const Device& device)
      : training_(training),
        device_(device),
        network_(training.graph,
                 initial_weights(training.graph, training.stream.child("weights"), training.start),
                 device),
        trainable_(trainable_values(network_.parameters())),
        updater_(training.recipe, network_.parameters(), device),
        activity_(training.graph),
        whole_batch_row_values_(whole_batch_row_values(training.graph)),
        rows_at_once_(network_.rows_at_once(training.activation_budget)) {
    if (!network_.suits_a_plan()) return;
    plan_ = network_.make_plan(true);
    output_shape_ = output_shape(training.graph);
    if (!training.task.is_segmentation() && !network_.penalises_output())
      plain_loss_ = plain_loss(training.recipe.loss, network_.output_activation());
    // A plan works in place and reuses its buffers, so it gets four times the usual budget. It
    // gains nothing from more than 256 rows at once.
    if (!training.activation_budget)
      rows_at_once_ = std::min<std::size_t>(256, network_.rows_at_once(16'000'000));
  }

  std::vector<double> step(std::span<const TrainingBatch> batches, double epochs_done) override {
    const Recipe& recipe = training_.recipe;
    const auto& [positions, stream, updates, clears] = batches[0];
    const std::vector<float> row_factors = row_weights(training_, positions);
    const std::size_t rows = positions.size();
    const std::size_t parts =
        whole_batch_row_values_ > 0 ? 1 : (rows + rows_at_once_ - 1) / rows_at_once_;
    const BatchMemory memory(rows, whole_batch_row_values_);
    std::vector<double> loss = penalties(network_.parameters(), 1);
    std::vector<Tensor> gradients;
    LookupSquares squares;
    // Keras sums an embedding's squared gradients per lookup, unless accumulating makes them dense.
    const bool wants_squares = recipe.optimizer.settings.contains("sparse_squares") &&
                               recipe.optimizer.gradient_accumulation_steps == 1 &&
                               recipe.accumulation.batches == 1;
    if (plan_) plan_->start_batch();
    for (std::size_t index = 0; index < parts; ++index) {
      throw_if_interrupted();
      const std::size_t first = index * rows / parts;
      const std::size_t count = ((index + 1) * rows / parts) - first;
      const BatchPart part{Rows{training_.data, positions.subspan(first, count), stream},
                           std::span(row_factors).subspan(first, count),
                           Pass{true, stream, first, wants_squares ? &squares : nullptr}, rows};
      loss[0] += plan_ ? learn_by_plan(part) : learn_by_autograd(part, gradients);
    }
    if (plan_) {
      gradients = plan_->finish_batch();
      plan_->free_large_buffers();
    }
    // A penalty makes Keras' gradient dense.
    for (const Parameter& parameter : network_.parameters()) {
      if (parameter.spec.penalty.any()) squares.erase(parameter.value.unsafeGetTensorImpl());
    }
    if (!squares.empty()) updater_.use_squares(squares, gradients);
    add_penalty_gradients(network_.parameters(), gradients);
    if (recipe.accumulation.batches > 1) accumulate(gradients, updates, clears);
    if (!updates) return loss;
    const GradientRows no_rows;
    updater_.step(std::move(gradients), recipe.schedule.at(epochs_done) * plateau_factor_,
                  recipe.momentum_schedule.at(epochs_done),
                  plan_ ? plan_->gradient_rows() : no_rows);
    return loss;
  }

  void set_plateau_factor(double factor) override { plateau_factor_ = factor; }

  double penalty(std::size_t /*member*/) const override {
    return penalties(network_.parameters(), 1)[0];
  }

  double activity_penalty(const DataView& data) const override {
    if (!activity_.any()) return 0;
    const c10::NoGradGuard no_gradients;
    const std::size_t batch =
        std::min(static_cast<std::size_t>(training_.recipe.batch_size), data.size());
    Tensor sum;
    for (std::size_t first = 0; first < data.size(); first += rows_at_once_) {
      throw_if_interrupted();
      const std::vector positions =
          index_range(first, std::min(first + rows_at_once_, data.size()));
      network_.forward(Rows{data, positions}, {}, nullptr, activity_.adding_to(sum, batch));
    }
    return sum.item<double>() * static_cast<double>(batch) / static_cast<double>(data.size());
  }

  bool weights_are_finite(std::size_t /*member*/) const override {
    return std::ranges::all_of(network_.parameters(), [](const Parameter& parameter) {
      return parameter.spec.initializer.kind == Initializer::Kind::kept ||
             is_finite(parameter.value);
    });
  }

  Weights weights(std::size_t /*member*/) const override { return network_.weights(); }

  Weights final_weights(std::size_t /*member*/) const override {
    Weights all = network_.weights();
    for (const auto& [name, average] : updater_.averages())
      all.at(name) = Array(all.at(name).shape(), to_floats(average));
    return all;
  }

  Outcomes evaluate(std::size_t /*member*/, const DataView& data) override {
    network_.notice_changed_parameters();
    return network_.evaluate(data, training_.task, training_.recipe.loss);
  }

 private:
  /// The rows of a batch that are run at once.
  struct BatchPart {
    Rows rows;
    std::span<const float> row_factors;
    Pass pass;
    std::size_t batch_rows;
  };

  /// Adds a batch's share to the sums, and for an update hands the sums over in `gradients`.
  void accumulate(std::vector<Tensor>& gradients, bool updates, bool clears) {
    const c10::NoGradGuard no_gradients;
    if (clears) accumulated_.clear();
    // The division also copies the gradients, whose memory a plan reuses for the next batch.
    for (Tensor& gradient : gradients) gradient = gradient / training_.recipe.accumulation.batches;
    for (std::size_t i = 0; i < accumulated_.size(); ++i) gradients[i] += accumulated_[i];
    accumulated_ = updates ? std::vector<Tensor>() : gradients;
  }

  Tensor targets_of(const BatchPart& part) const {
    return training_targets(training_, {&part.rows, 1}, device_);
  }

  /// Returns the part's share of the batch's loss, and its gradients for the variables.
  std::pair<double, std::vector<Tensor>> differentiate(const BatchPart& part, const Output& output,
                                                       const std::vector<Tensor>& variables,
                                                       const Tensor& penalty = {}) const {
    const Tensor losses =
        row_losses(training_.recipe.loss, training_.task, targets_of(part), output);
    const Tensor row_factors = send_to_device(batch_tensor(part.row_factors, {}), device_);
    const Tensor total = penalty.defined() ? (losses * row_factors).sum() + penalty : Tensor();
    std::vector<Tensor> gradients = penalty.defined()
                                        ? gradients_of(total, total.new_ones({}), variables)
                                        : gradients_of(losses, row_factors, variables);
    // Reading the losses waits for a GPU, so the backward pass is queued first.
    const std::vector<float> values = to_floats(losses);
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum += double{values[i]} * part.row_factors[i];
    return {sum + (penalty.defined() ? penalty.item<double>() : 0), std::move(gradients)};
  }

  double learn_by_autograd(const BatchPart& part, std::vector<Tensor>& gradients) const {
    Tensor penalty;
    // Given the loss, the network may skip its last activation, which could carry a penalty.
    const Output output = activity_.any()
                              ? network_.forward(part.rows, part.pass, nullptr,
                                                 activity_.adding_to(penalty, part.batch_rows))
                              : network_.forward(part.rows, part.pass, &training_.recipe.loss);
    auto [loss, found] = differentiate(part, output, trainable_, penalty);
    for (std::size_t i = 0; i < gradients.size(); ++i) found[i] = gradients[i] + found[i];
    gradients = std::move(found);
    return loss;
  }

  double learn_by_plan(const BatchPart& part) {
    const std::size_t rows = part.row_factors.size();
    plan_->set_rows(rows);
    for (std::size_t i = 0; i < training_.graph.inputs.size(); ++i)
      training_.data.gather(i, part.rows.positions, plan_->input(i), part.rows.draws);
    ActivityLoss activity{part.batch_rows};
    Pass pass = part.pass;
    pass.activity = &activity;
    const Values scores = plan_->forward(pass);
    const Values gradient = scores_gradient_.sized(scores.size());
    const std::size_t width = scores.size() / rows;
    double loss = 0;
    if (plain_loss_ != nullptr) {
      const Tensor targets = targets_of(part);
      const std::span<const float> wanted = floats_of(targets);
      std::ranges::copy(scores, gradient.begin());
      for (std::size_t row = 0; row < rows; ++row) {
        loss += double{plain_loss_(gradient.subspan(row * width, width),
                                   wanted.subspan(row * width, width), part.row_factors[row])} *
                part.row_factors[row];
      }
    } else {
      const Tensor tracked = batch_tensor(scores, output_shape_).set_requires_grad(true);
      const bool is_penalised = network_.penalises_output();
      Output output = network_.output_of(tracked, is_penalised ? nullptr : &training_.recipe.loss);
      Tensor penalty;
      if (is_penalised)
        activity_.adding_to(penalty, part.batch_rows)(training_.graph.outputs[0], output.values);
      const auto [sum, found] = differentiate(part, output, {tracked}, penalty);
      loss = sum;
      copy_floats(found[0], gradient);
    }
    plan_->backward(gradient, pass);
    return loss + activity.sum;
  }

  const Training& training_;
  Device device_;
  Network network_;
  std::vector<Tensor> trainable_;
  Updater updater_;
  ActivityPenalties activity_;
  /// This is 0 if a batch may be split.
  std::size_t whole_batch_row_values_;
  std::size_t rows_at_once_;
  double plateau_factor_ = 1;
  std::vector<Tensor> accumulated_;
  /// The plan is null on the general path.
  std::unique_ptr<Plan> plan_;
  Shape output_shape_;
  PlainLoss plain_loss_ = nullptr;
  Buffer<float> scores_gradient_;
};

}  // namespace

std::unique_ptr<InstanceGroup> make_single_instance(const Training& training,
                                                    const Device& device) {
  return std::make_unique<SingleInstance>(training, device);
}

}  // namespace deepassay::engine
