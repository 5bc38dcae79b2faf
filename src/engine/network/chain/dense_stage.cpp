#include <algorithm>

#include "engine/kernels/matrix_product.hpp"
#include "engine/network/chain/stage.hpp"

namespace deepassay::engine {
namespace {

class DenseStage final : public Stage {
 public:
  DenseStage(std::size_t inputs, const StageParameters& parameters)
      : parameters_(parameters),
        inputs_(inputs),
        units_(parameters.kernel.size() / inputs),
        steps_(evenly(std::max(inputs_, units_), 1)),
        kernel_rows_(evenly(inputs_, units_)) {}

  void read_parameters() override {
    const MatrixView kernel{parameters_.kernel, inputs_, units_};
    kernel_.pack(kernel, parameters_.bias);
    if (parameters_.passes_gradient_on) transposed_kernel_.pack(kernel.transposed());
  }

  Values forward(Values input, const Pass& /*pass*/) override {
    const std::size_t rows = input.size() / inputs_;
    if (rows != input_rows_.size()) {
      input_rows_ = evenly(rows, inputs_);
      output_rows_ = evenly(rows, units_);
    }
    input_ = input;
    const Values output = output_.sized(rows * units_);
    kernel_.multiply({input.data(), input_rows_, along(inputs_)}, {output.data(), output_rows_});
    return output;
  }

  Values backward(Values gradient, const Pass& pass) override {
    const bool adds = pass.first_row > 0;
    if (!parameters_.kernel_gradient.empty()) {
      incoming_.pack({gradient, input_rows_.size(), units_});
      incoming_.multiply({input_.data(), along(inputs_), input_rows_},
                         {parameters_.kernel_gradient.data(), kernel_rows_, adds});
    }
    if (!adds) std::ranges::fill(parameters_.bias_gradient, 0.0F);
    add_column_sums(gradient, parameters_.bias_gradient);
    if (!parameters_.passes_gradient_on) return {};
    const Values outgoing = outgoing_.sized(input_.size());
    transposed_kernel_.multiply({gradient.data(), output_rows_, along(units_)},
                                {outgoing.data(), input_rows_});
    return outgoing;
  }

 private:
  std::span<const std::size_t> along(std::size_t count) const {
    return std::span(steps_).first(count);
  }

  StageParameters parameters_;
  std::size_t inputs_;
  std::size_t units_;
  Offsets steps_;
  Offsets kernel_rows_;
  Offsets input_rows_;
  Offsets output_rows_;
  RightFactor kernel_;
  RightFactor transposed_kernel_;
  RightFactor incoming_;
  Values input_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

}  // namespace

StagePointer dense_stage(std::size_t inputs, const StageParameters& parameters) {
  return std::make_unique<DenseStage>(inputs, parameters);
}

}  // namespace deepassay::engine
