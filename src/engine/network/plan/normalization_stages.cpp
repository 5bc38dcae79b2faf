#include "engine/kernels/batch_norm.hpp"
#include "engine/kernels/row_norms.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

class BatchNormStage final : public Stage {
 public:
  BatchNormStage(const BatchNormSettings& settings, const StageParameters& parameters)
      : Stage({.kept_inputs = 1,
               .keeps_output = settings.has_shortcut && settings.bounds.any(),
               .in_place = true}),
        settings_(settings),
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

  void forward(const StageData& data, const Pass& /*pass*/) override {
    if (settings_.uses_batch_statistics) {
      kernel_.measure(data.inputs[0], mean_, variance_);
      update_moving_averages(pixels_of(data));
    } else {
      std::ranges::copy(settings_.moving_mean, mean_.begin());
      std::ranges::copy(settings_.moving_variance, variance_.begin());
    }
    for (std::size_t i = 0; i < channels_; ++i)
      scale_[i] = inverse_deviation_[i] = 1 / std::sqrt(variance_[i] + settings_.epsilon);
    for (std::size_t i = 0; i < parameters_.kernel.size(); ++i) scale_[i] *= parameters_.kernel[i];
    kernel_.set(mean_, scale_, parameters_.bias.empty() ? zeros_ : parameters_.bias);
    kernel_.apply(data.inputs[0], settings_.has_shortcut ? data.inputs[1] : Values(),
                  data.outputs[0]);
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const Values gradient = data.output_gradients[0];
    kernel_.sum_gradient(data.inputs[0], traits().keeps_output ? data.outputs[0] : Values(),
                         gradient, sums_, products_);
    if (settings_.has_shortcut) hand_on(gradient, data.input_gradients[1]);
    for (std::size_t i = 0; i < parameters_.kernel_gradient.size(); ++i)
      parameters_.kernel_gradient[i] += products_[i] * inverse_deviation_[i];
    if (!parameters_.bias_gradient.empty()) add_scaled(sums_, 1, parameters_.bias_gradient);
    if (data.input_gradients[0].empty()) return;
    // The batch's own mean and variance depend on every input, but the moving averages do not.
    const float each = settings_.uses_batch_statistics ? 1 / pixels_of(data) : 0;
    for (std::size_t i = 0; i < channels_; ++i) {
      sums_[i] *= each;
      products_[i] *= each * inverse_deviation_[i] * inverse_deviation_[i];
    }
    kernel_.pass_gradient(data.inputs[0], gradient, sums_, products_, data.input_gradients[0]);
  }

 private:
  float pixels_of(const StageData& data) const {
    return static_cast<float>(data.inputs[0].size()) / static_cast<float>(channels_);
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
};

class LayerNormStage final : public Stage {
 public:
  LayerNormStage(std::size_t width, float epsilon, const StageParameters& parameters)
      : Stage({.kept_inputs = 1, .in_place = true}),
        parameters_(parameters),
        kernel_{gamma_.sized(width), beta_.sized(width), epsilon} {
    std::ranges::fill(gamma_.values(), 1.0F);
    gamma_gradient_.sized(width);
    beta_gradient_.sized(width);
  }

  // The kernel needs slack after the parameters, so it gets copies.
  void read_parameters() override {
    std::ranges::copy(parameters_.kernel, gamma_.values().begin());
    std::ranges::copy(parameters_.bias, beta_.values().begin());
  }

  void forward(const StageData& data, const Pass& /*pass*/) override {
    kernel_.forward(data.inputs[0], data.outputs[0],
                    moments_.sized(2 * data.inputs[0].size() / kernel_.gamma.size()));
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const Values of_gamma = gamma_gradient_.values();
    const Values of_beta = beta_gradient_.values();
    std::ranges::fill(of_gamma, 0.0F);
    std::ranges::fill(of_beta, 0.0F);
    kernel_.backward(data.inputs[0], moments_.values(), data.output_gradients[0], of_gamma,
                     of_beta);
    hand_on(data.output_gradients[0], data.input_gradients[0]);
    if (!parameters_.kernel_gradient.empty()) add_scaled(of_gamma, 1, parameters_.kernel_gradient);
    if (!parameters_.bias_gradient.empty()) add_scaled(of_beta, 1, parameters_.bias_gradient);
  }

 private:
  StageParameters parameters_;
  Buffer<float> gamma_;
  Buffer<float> beta_;
  Buffer<float> gamma_gradient_;
  Buffer<float> beta_gradient_;
  Buffer<float> moments_;
  LayerNorm kernel_;
};

}  // namespace

StagePointer batch_norm_stage(const BatchNormSettings& settings,
                              const StageParameters& parameters) {
  return std::make_unique<BatchNormStage>(settings, parameters);
}

StagePointer layer_norm_stage(std::size_t width, float epsilon, const StageParameters& parameters) {
  return std::make_unique<LayerNormStage>(width, epsilon, parameters);
}

}  // namespace deepassay::engine
