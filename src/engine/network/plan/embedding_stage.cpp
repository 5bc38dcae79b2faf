#include "engine/network/layers/dense.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

class EmbeddingStage final : public Stage {
 public:
  EmbeddingStage(const NetworkNode& node, const StageParameters& parameters, UsedRows* used)
      : Stage({.kept_inputs = 1, .adds = true}),
        node_(node),
        parameters_(parameters),
        used_(used),
        width_(node.output_shape.back()) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    const std::int64_t known = node_.parameters[0].size(0);
    float* next = data.outputs[0].data();
    for (const float id : data.inputs[0]) {
      const bool is_known = id > -1 && id < static_cast<float>(known);
      if (!is_known) throw unknown_id(node_.layer, known, id);
      next = std::copy_n(&parameters_.kernel[start_of(id)], width_, next);
    }
  }

  void backward(const StageData& data, const Pass& pass) override {
    data.start_sums();
    if (parameters_.kernel_gradient.empty()) return;
    const Values squares =
        pass.squares == nullptr ? Values() : floats_of(squares_of(node_.parameters[0], pass));
    Values left = data.output_gradients[0];
    for (const float id : data.inputs[0]) {
      const std::size_t start = start_of(id);
      used_->add(start / width_);
      add_scaled(left.first(width_), 1, parameters_.kernel_gradient.subspan(start, width_));
      for (std::size_t i = 0; i < width_ && !squares.empty(); ++i)
        squares[start + i] += left[i] * left[i];
      left = left.subspan(width_);
    }
  }

 private:
  std::size_t start_of(float id) const {
    return static_cast<std::size_t>(static_cast<std::int64_t>(id)) * width_;
  }

  const NetworkNode& node_;
  StageParameters parameters_;
  UsedRows* used_;
  std::size_t width_;
};

}  // namespace

StagePointer embedding_stage(const NetworkNode& node, const StageParameters& parameters,
                             UsedRows* used) {
  return std::make_unique<EmbeddingStage>(node, parameters, used);
}

}  // namespace deepassay::engine
