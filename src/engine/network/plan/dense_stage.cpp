#include "engine/kernels/matrix_product.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

class DenseStage final : public Stage {
 public:
  DenseStage(std::size_t inputs, std::size_t positions, const StageParameters& parameters)
      : Stage({.kept_inputs = parameters.kernel_gradient.empty() ? 0U : 1U,
               .adds = true,
               .rows_at_once = std::max<std::size_t>(1, rows_at_once / positions)}),
        parameters_(parameters),
        inputs_(inputs),
        units_(parameters.kernel.size() / inputs),
        steps_(evenly(std::max(inputs_, units_), 1)),
        kernel_rows_(evenly(inputs_, units_)),
        input_rows_(evenly(rows_at_once, inputs_)),
        output_rows_(evenly(rows_at_once, units_)) {}

  void read_parameters() override {
    const MatrixView kernel{parameters_.kernel, inputs_, units_};
    kernel_.pack(kernel, parameters_.bias);
    if (parameters_.passes_gradient_on) transposed_kernel_.pack(kernel.transposed());
    overwrites_ = parameters_.starts_kernel_gradient;
  }

  void forward(const StageData& data, const Pass& /*pass*/) override {
    for_each_block(data.outputs[0], [&](std::size_t first, std::size_t count) {
      kernel_.multiply(
          {&data.inputs[0][first * inputs_], std::span(input_rows_).first(count), along(inputs_)},
          {&data.outputs[0][first * units_], output_rows_});
    });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    for_each_block(data.output_gradients[0], [&](std::size_t first, std::size_t count) {
      const Values gradient = data.output_gradients[0].subspan(first * units_, count * units_);
      if (!parameters_.kernel_gradient.empty()) {
        add_kernel_gradient(&data.inputs[0][first * inputs_], {gradient, count, units_});
      }
      add_column_sums(gradient, parameters_.bias_gradient);
      if (!parameters_.passes_gradient_on) return;
      transposed_kernel_.multiply(
          {gradient.data(), std::span(output_rows_).first(count), along(units_)},
          {&data.input_gradients[0][first * inputs_], input_rows_, data.holds_gradient[0]});
    });
  }

 private:
  /// A sequence or an image has many rows. A block of them stays in the cache for both gradients.
  static constexpr std::size_t rows_at_once = 256;

  void add_kernel_gradient(const float* inputs, const MatrixView& gradient) {
    const LeftFactor left{inputs, along(inputs_), std::span(input_rows_).first(gradient.rows)};
    float* const sums = parameters_.kernel_gradient.data();
    if (std::exchange(overwrites_, false)) {
      incoming_.pack(gradient);
      incoming_.multiply(left, {sums, kernel_rows_});
    } else {
      incoming_.add_product(left, gradient, sums, kernel_rows_);
    }
  }

  template <class Visit>
  void for_each_block(Values outputs, const Visit& visit) const {
    const std::size_t rows = outputs.size() / units_;
    for (std::size_t first = 0; first < rows; first += rows_at_once)
      visit(first, std::min(rows_at_once, rows - first));
  }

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
  bool overwrites_ = false;
};

}  // namespace

StagePointer dense_stage(std::size_t inputs, std::size_t positions,
                         const StageParameters& parameters) {
  return std::make_unique<DenseStage>(inputs, positions, parameters);
}

}  // namespace deepassay::engine
