#include "engine/kernels/batch_norm.hpp"
#include "engine/kernels/prefetcher.hpp"
#include "engine/network/plan/stages.hpp"
#include "engine/network/plan/steps.hpp"

namespace deepassay::engine {
namespace {

/// The work on whole channels that comes before and after the kernel's work on the values.
class Normalizer {
 public:
  Normalizer(const BatchNormSettings& settings, const StageParameters& parameters)
      : settings_(settings),
        parameters_(parameters),
        channels_(settings.moving_mean.size()),
        kernel_(channels_, settings.bounds),
        mean_(channels_),
        variance_(channels_),
        inverse_deviation_(channels_),
        scale_(channels_),
        zeros_(channels_),
        sums_(channels_),
        products_(channels_) {}

  BatchNorm& kernel() { return kernel_; }
  bool uses_batch_statistics() const { return settings_.uses_batch_statistics; }
  const float* moving_mean() const { return settings_.moving_mean.data(); }

  /// Leaves the kernel's measure() and pass_gradient() to the stage that computes the input.
  void share_with_producer() { shares_with_producer_ = true; }

  /// Prepares the kernel for this batch, and updates the moving averages.
  void start(Values x) {
    if (settings_.uses_batch_statistics) {
      if (!shares_with_producer_) kernel_.measure(x);
      kernel_.take_moments(mean_, variance_);
      update_moving_averages(pixels_of(x));
    } else {
      std::ranges::copy(settings_.moving_mean, mean_.begin());
      std::ranges::copy(settings_.moving_variance, variance_.begin());
    }
    for (std::size_t i = 0; i < channels_; ++i)
      scale_[i] = inverse_deviation_[i] = 1 / std::sqrt(variance_[i] + settings_.epsilon);
    for (std::size_t i = 0; i < parameters_.kernel.size(); ++i) scale_[i] *= parameters_.kernel[i];
    kernel_.set(mean_, scale_, parameters_.bias.empty() ? zeros_ : parameters_.bias);
  }

  /// Ends the backward pass, once the kernel has summed all of the gradient. `passed` may be empty.
  void finish(Values x, Values gradient, Values passed) {
    kernel_.take_sums(sums_, products_);
    for (std::size_t i = 0; i < parameters_.kernel_gradient.size(); ++i)
      parameters_.kernel_gradient[i] += products_[i] * inverse_deviation_[i];
    if (!parameters_.bias_gradient.empty()) add_scaled(sums_, 1, parameters_.bias_gradient);
    if (passed.empty()) return;
    // The batch's own mean and variance depend on every input, but the moving averages do not.
    const float each = settings_.uses_batch_statistics ? 1 / pixels_of(x) : 0;
    for (std::size_t i = 0; i < channels_; ++i) {
      sums_[i] *= each;
      products_[i] *= each * inverse_deviation_[i] * inverse_deviation_[i];
    }
    kernel_.set_gradient(sums_, products_);
    if (shares_with_producer_) {
      hand_on(gradient, passed);
    } else {
      kernel_.pass_gradient(x, gradient, passed);
    }
  }

 private:
  float pixels_of(Values x) const {
    return static_cast<float>(x.size()) / static_cast<float>(channels_);
  }

  void update_moving_averages(float count) const {
    const float weight = settings_.batch_weight;
    const float factor = settings_.tracks_unbiased_variance && count > 1 ? count / (count - 1) : 1;
    for (std::size_t i = 0; i < channels_; ++i) {
      settings_.moving_mean[i] += weight * (mean_[i] - settings_.moving_mean[i]);
      settings_.moving_variance[i] +=
          weight * ((variance_[i] * factor) - settings_.moving_variance[i]);
    }
  }

  BatchNormSettings settings_;
  StageParameters parameters_;
  std::size_t channels_;
  BatchNorm kernel_;
  std::vector<float> mean_;
  std::vector<float> variance_;
  std::vector<float> inverse_deviation_;
  std::vector<float> scale_;
  std::vector<float> zeros_;
  std::vector<float> sums_;
  std::vector<float> products_;
  bool shares_with_producer_ = false;
};

using SharedNormalizer = std::shared_ptr<Normalizer>;

class BatchNormStage final : public Stage {
 public:
  BatchNormStage(const BatchNormSettings& settings, const StageParameters& parameters)
      : Stage({.kept_inputs = 1,
               .keeps_output = settings.has_shortcut && settings.bounds.any(),
               .in_place = true}),
        normalizer_(std::make_shared<Normalizer>(settings, parameters)) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    normalizer_->start(data.inputs[0]);
    normalizer_->kernel().apply(data.inputs[0], data.inputs.size() > 1 ? data.inputs[1] : Values(),
                                data.outputs[0]);
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const Values gradient = data.output_gradients[0];
    normalizer_->kernel().sum_gradient(
        data.inputs[0], traits().keeps_output ? data.outputs[0] : Values(), gradient);
    if (data.inputs.size() > 1) hand_on(gradient, data.input_gradients[1]);
    normalizer_->finish(data.inputs[0], gradient, data.input_gradients[0]);
  }

  const SharedNormalizer& normalizer() const { return normalizer_; }

 private:
  SharedNormalizer normalizer_;
};

/// The batch normalisations of a stage's input and of its output. Either may be null.
struct Neighbours {
  SharedNormalizer before;
  /// Whether the normalised input needs a gradient.
  bool needs_gradient = false;
  SharedNormalizer after;
};

/// Runs a stage on a few rows at a time, and does the work of the batch normalisations around it
/// while those rows are in the cache. Memory traffic is what limits networks with cheap
/// convolutions. The normalised input is never stored, but computed again in the backward pass.
class BetweenNormsStage final : public Stage {
 public:
  BetweenNormsStage(StagePointer inner, Neighbours norms)
      : Stage({.kept_inputs = 1,
               .keeps_output = norms.after != nullptr,
               .adds = !norms.before && inner->traits().adds}),
        inner_(std::move(inner)),
        norms_(std::move(norms)) {}

  void read_parameters() override { inner_->read_parameters(); }
  void finish_gradients() override { inner_->finish_gradients(); }

  void forward(const StageData& data, const Pass& pass) override {
    if (norms_.before) norms_.before->start(data.inputs[0]);
    for (std::size_t first = 0; first < data.rows; first += part_.rows) {
      choose_part(data, first);
      prefetch_next(data, first, {data.inputs[0], data.outputs[0]});
      inner_->forward(part_, pass);
      if (norms_.after) norms_.after->kernel().measure(part_.outputs[0]);
    }
  }

  void backward(const StageData& data, const Pass& pass) override {
    const Values passed = data.input_gradients[0];
    part_.holds_gradient = data.holds_gradient;
    for (std::size_t first = 0; first < data.rows; first += part_.rows) {
      choose_part(data, first);
      const Values incoming = data.row(data.output_gradients[0], first, part_.rows);
      part_.output_gradients[0] = norms_.after ? incoming_.sized(incoming.size()) : incoming;
      if (norms_.after)
        norms_.after->kernel().pass_gradient(part_.outputs[0], incoming, incoming_.values());
      part_.input_gradients[0] = norms_.needs_gradient && passed.empty()
                                     ? outgoing_.sized(part_.inputs[0].size())
                                     : data.row(passed, first, part_.rows);
      prefetch_next(data, first,
                    {data.inputs[0], norms_.after ? data.outputs[0] : Values(),
                     data.output_gradients[0], passed});
      inner_->backward(part_, pass);
      if (!norms_.needs_gradient) continue;
      norms_.before->kernel().sum_gradient(data.row(data.inputs[0], first, part_.rows), {},
                                           part_.input_gradients[0]);
    }
    if (norms_.needs_gradient) norms_.before->finish(data.inputs[0], passed, passed);
  }

 private:
  void choose_part(const StageData& data, std::size_t first) {
    part_.rows = std::min(inner_->traits().rows_at_once, data.rows - first);
    part_.outputs[0] = data.row(data.outputs[0], first, part_.rows);
    const Values x = data.row(data.inputs[0], first, part_.rows);
    part_.inputs[0] = norms_.before ? normalized_.sized(x.size()) : x;
    if (norms_.before) norms_.before->kernel().apply(x, {}, part_.inputs[0]);
  }

  /// The last part leaves the prefetcher empty.
  void prefetch_next(const StageData& data, std::size_t first, Prefetcher::Ranges arrays) const {
    const std::size_t next = first + part_.rows;
    for (std::span<const float>& array : arrays) {
      const std::size_t row = array.size() / data.rows;
      array = array.subspan(next * row, std::min(part_.rows, data.rows - next) * row);
    }
    prefetcher.start(arrays);
  }

  StagePointer inner_;
  Neighbours norms_;
  StageData part_{0, {Values()}, {Values()}, {Values()}, {Values()}};
  Buffer<float> normalized_;
  Buffer<float> incoming_;
  Buffer<float> outgoing_;
};

/// The steps that write and read a slot. The plan's output counts as a reader that is null.
struct SlotUsers {
  Step* producer = nullptr;
  std::vector<Step*> readers;
};

std::vector<SlotUsers> users_of_slots(Steps& steps) {
  std::vector<SlotUsers> users(steps.slots.size());
  users[steps.output].readers.push_back(nullptr);
  for (Step& step : steps.steps) {
    for (const std::size_t slot : step.inputs) users[slot].readers.push_back(&step);
    for (const std::size_t slot : step.outputs) users[slot].producer = &step;
  }
  return users;
}

bool runs_in_parts(const Step* step) {
  return step != nullptr && step->stage && step->stage->traits().rows_at_once > 0;
}

}  // namespace

StagePointer batch_norm_stage(const BatchNormSettings& settings,
                              const StageParameters& parameters) {
  return std::make_unique<BatchNormStage>(settings, parameters);
}

void fuse_batch_norms(Steps& steps) {
  const std::vector<SlotUsers> users = users_of_slots(steps);
  std::multiset<const float*> moving_means;
  for (const Step& step : steps.steps) {
    if (const auto* norm = dynamic_cast<const BatchNormStage*>(step.stage.get()))
      moving_means.insert(norm->normalizer()->moving_mean());
  }
  std::map<Step*, Neighbours> fused;
  for (Step& step : steps.steps) {
    const auto* norm = dynamic_cast<const BatchNormStage*>(step.stage.get());
    // The rows of a table stay in the cache anyway.
    if (norm == nullptr || steps.slots[step.inputs[0]].size < 256) continue;
    const SlotUsers& input = users[step.inputs[0]];
    if (input.readers.size() == 1 && runs_in_parts(input.producer) &&
        norm->normalizer()->uses_batch_statistics()) {
      (fused[input.producer].after = norm->normalizer())->share_with_producer();
    }
    const std::vector<Step*>& readers = users[step.outputs[0]].readers;
    if (step.inputs.size() > 1 || readers.size() != 1 || !runs_in_parts(readers[0])) continue;
    // The calls of a shared layer must update its moving averages in their own order.
    if (moving_means.count(norm->normalizer()->moving_mean()) > 1) continue;
    fused[readers[0]] = {norm->normalizer(), steps.slots[step.outputs[0]].needs_gradient};
    readers[0]->inputs = step.inputs;
    step.stage = nullptr;
  }
  for (auto& [step, norms] : fused)
    step->stage = std::make_unique<BetweenNormsStage>(std::move(step->stage), std::move(norms));
  std::erase_if(steps.steps, [](const Step& step) { return !step.stage; });
}

}  // namespace deepassay::engine
