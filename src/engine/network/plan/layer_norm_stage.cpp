#include "engine/kernels/row_norms.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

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

StagePointer layer_norm_stage(std::size_t width, float epsilon, const StageParameters& parameters) {
  return std::make_unique<LayerNormStage>(width, epsilon, parameters);
}

}  // namespace deepassay::engine
