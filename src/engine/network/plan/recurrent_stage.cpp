#include "engine/kernels/matrix_product.hpp"
#include "engine/kernels/recurrent_cells.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

/// The product of the input or of the state with its kernel. The kernel's gates are rearranged to
/// the cell's order, and each is padded to whole vectors with units that stay 0.
class GateProduct {
 public:
  /// `places` has the place among the cell's four gates of each gate of the kernel.
  GateProduct(const StageParameters& parameters, const Offsets& places, std::size_t units,
              std::size_t padded_units)
      : parameters_(parameters),
        units_(units),
        depth_(parameters.kernel.size() / (places.size() * units)),
        width_(places.size() * padded_units),
        first_(std::ranges::min(places) * padded_units),
        steps_(evenly(std::max(depth_, width_), 1)),
        kernel_rows_(evenly(depth_, width_)) {
    for (const std::size_t place : places) columns_.push_back((place * padded_units) - first_);
  }

  void add_bias(Values biases) const {
    for_each_gate(parameters_.bias.size(), [&](std::size_t plain, std::size_t arranged) {
      add_scaled(parameters_.bias.subspan(plain, units_), 1, biases.subspan(first_ + arranged));
    });
  }

  void read_kernel(Values biases) {
    const Values kernel = arranged_.sized(depth_ * width_);
    std::ranges::fill(kernel, 0.0F);
    for_each_gate(parameters_.kernel.size(), [&](std::size_t plain, std::size_t arranged) {
      std::copy_n(&parameters_.kernel[plain], units_, &kernel[arranged]);
    });
    const MatrixView matrix{kernel, depth_, width_};
    kernel_.pack(matrix, biases.subspan(first_));
    if (parameters_.passes_gradient_on) transposed_kernel_.pack(matrix.transposed());
    std::ranges::fill(kernel, 0.0F);
  }

  /// The rows of `values` and of `gates` are at these offsets. Unless it adds, the product starts
  /// from the biases.
  void multiply(const float* values, const Offsets& rows, float* gates, const Offsets& gate_rows,
                bool adds) const {
    kernel_.multiply({values, rows, along(depth_)}, {gates + first_, gate_rows, adds});
  }

  void pass_gradient(const float* gates, const Offsets& gate_rows, float* values,
                     const Offsets& rows) const {
    transposed_kernel_.multiply({gates + first_, gate_rows, along(width_)}, {values, rows, true});
  }

  /// `gates` has a row of gradients for each of `rows`.
  void add_kernel_gradient(const float* values, std::span<const std::size_t> rows, Values gates) {
    if (parameters_.kernel_gradient.empty()) return;
    incoming_.add_product({values, along(depth_), rows},
                          {gates.subspan(first_), rows.size(), width_, gates.size() / rows.size()},
                          arranged_.values().data(), kernel_rows_);
  }

  void finish_gradients(Values bias_sums) const {
    for_each_gate(parameters_.bias_gradient.size(), [&](std::size_t plain, std::size_t arranged) {
      add_scaled(bias_sums.subspan(first_ + arranged, units_), 1,
                 parameters_.bias_gradient.subspan(plain));
    });
    for_each_gate(parameters_.kernel_gradient.size(), [&](std::size_t plain, std::size_t arranged) {
      add_scaled(arranged_.values().subspan(arranged, units_), 1,
                 parameters_.kernel_gradient.subspan(plain));
    });
  }

 private:
  /// Calls `visit` with where each row's gates start in a parameter and in its arranged copy.
  template <class Visit>
  void for_each_gate(std::size_t size, const Visit& visit) const {
    for (std::size_t plain = 0, row = 0; plain < size; row += width_) {
      for (const std::size_t column : columns_) {
        visit(plain, row + column);
        plain += units_;
      }
    }
  }

  std::span<const std::size_t> along(std::size_t count) const {
    return std::span(steps_).first(count);
  }

  StageParameters parameters_;
  std::size_t units_;
  std::size_t depth_;
  std::size_t width_;
  /// The first column of the cell's gates that the product adds to.
  std::size_t first_;
  Offsets columns_;
  Offsets steps_;
  Offsets kernel_rows_;
  /// This holds the arranged kernel while it is packed, and later its gradient.
  Buffer<float> arranged_;
  RightFactor kernel_;
  RightFactor transposed_kernel_;
  RightFactor incoming_;
};

/// Gates and states are kept step by step, each with all rows of the batch. Inference keeps only
/// the last ones.
class RecurrentStage final : public Stage {
 public:
  RecurrentStage(const RecurrentSettings& settings, const StageParameters& of_input,
                 const StageParameters& of_state)
      : Stage({.kept_inputs = 2, .adds = true}),
        settings_(settings),
        units_((settings.units + lanes - 1) / lanes * lanes),
        state_size_((settings.is_lstm ? 2 : 1) * units_),
        input_(of_input, settings.is_lstm ? Offsets{0, 1, 2, 3} : Offsets{1, 2, 0}, settings.units,
               units_),
        state_(of_state, settings.is_lstm ? Offsets{0, 1, 2, 3} : Offsets{1, 2, 3}, settings.units,
               units_),
        // The gap keeps the rows of the gates from sharing the same sets of the cache.
        biases_((4 * units_) + slack) {}

  void read_parameters() override {
    std::ranges::fill(biases_, 0.0F);
    bias_sums_ = biases_;
    for (const GateProduct* product : {&input_, &state_}) product->add_bias(biases_);
    for (GateProduct* product : {&input_, &state_}) product->read_kernel(biases_);
  }

  void forward(const StageData& data, const Pass& /*pass*/) override {
    prepare(data);
    std::fill_n(states_at(0), data.rows * state_size_, 0.0F);
    for (std::size_t step = 0; step < steps_; ++step) {
      float* const gates = gates_at(step);
      input_.multiply(&data.inputs[0][read_at(step) * settings_.features], input_rows_, gates,
                      gate_rows_, false);
      // The input has no part in a GRU's last gate.
      for (std::size_t row = 0; row < data.rows && !settings_.is_lstm; ++row)
        std::copy_n(&biases_[3 * units_], units_, gates + gate_rows_[row] + (3 * units_));
      if (step > 0) state_.multiply(states_at(step), state_rows_, gates, gate_rows_, true);
      for (std::size_t row = 0; row < data.rows; ++row) advance(data, step, row);
    }
    for_each_last_state(data.outputs, states_at(steps_), [&](float* own, float* output) {
      std::copy_n(own, settings_.units, output);
    });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    data.start_sums();
    const Values carried = carried_.sized(data.rows * state_size_);
    std::ranges::fill(carried, 0.0F);
    for_each_last_state(data.output_gradients, carried.data(), [&](float* own, float* output) {
      std::copy_n(output, settings_.units, own);
    });
    std::size_t end = steps_ * data.rows;
    for (std::size_t step = steps_; step-- > 0;) {
      for (std::size_t row = 0; row < data.rows; ++row)
        go_back(data, step, row, carried.subspan(row * state_size_));
      add_column_sums({gates_at(step), data.rows * biases_.size()}, bias_sums_);
      if (step > 0) state_.pass_gradient(gates_at(step), gate_rows_, carried.data(), state_rows_);
      if (const std::size_t first = step * data.rows; step == 0 || end - first >= gradient_rows)
        add_kernel_gradients(data, first, std::exchange(end, first));
      if (data.input_gradients[0].empty()) continue;
      input_.pass_gradient(gates_at(step), gate_rows_,
                           &data.input_gradients[0][read_at(step) * settings_.features],
                           input_rows_);
    }
  }

  void finish_gradients() override {
    input_.finish_gradients(bias_sums_);
    state_.finish_gradients(bias_sums_);
  }

 private:
  /// The kernels' gradients take a few steps at a time, while those are still in the cache.
  static constexpr std::size_t gradient_rows = 96;

  void add_kernel_gradients(const StageData& data, std::size_t first, std::size_t end) {
    const std::size_t count = end - first;
    const Values gates = gates_.values().subspan(first * biases_.size(), count * biases_.size());
    input_.add_kernel_gradient(data.inputs[0].data(),
                               std::span(all_input_rows_).subspan(first, count), gates);
    state_.add_kernel_gradient(states_at(0), std::span(all_state_rows_).subspan(first, count),
                               gates);
  }

  void prepare(const StageData& data) {
    if (data.rows == gate_rows_.size()) return;
    steps_ = data.inputs[0].size() / (data.rows * settings_.features);
    const std::size_t kept = settings_.for_training ? steps_ : 1;
    gates_.sized(kept * data.rows * biases_.size());
    states_.sized((kept + 1) * data.rows * state_size_);
    gate_rows_ = evenly(data.rows, biases_.size());
    state_rows_ = evenly(data.rows, state_size_);
    input_rows_ = evenly(data.rows, steps_ * settings_.features);
    if (!settings_.for_training) return;
    all_state_rows_ = evenly(steps_ * data.rows, state_size_);
    all_input_rows_.clear();
    for (std::size_t step = 0; step < steps_; ++step) {
      for (const std::size_t row : input_rows_)
        all_input_rows_.push_back(row + (read_at(step) * settings_.features));
    }
  }

  float* gates_at(std::size_t step) const {
    return &gates_
                .values()[(settings_.for_training ? step : 0) * gate_rows_.size() * biases_.size()];
  }

  /// Returns the states before a step.
  float* states_at(std::size_t step) const {
    return &states_.values()[(settings_.for_training ? step : step % 2) * gate_rows_.size() *
                             state_size_];
  }

  std::size_t read_at(std::size_t step) const {
    return settings_.reads_backwards ? steps_ - 1 - step : step;
  }

  Values output_at(Values outputs, std::size_t step, std::size_t row) const {
    const std::size_t place = settings_.writes_backwards ? steps_ - 1 - step : step;
    return outputs.subspan(((row * steps_) + place) * settings_.units, settings_.units);
  }

  bool is_masked(const StageData& data, std::size_t step, std::size_t row) const {
    return data.inputs.size() > 1 && data.inputs[1][(row * steps_) + read_at(step)] == 0;
  }

  CellStep cell_at(std::size_t step, std::size_t row) const {
    return {units_, gates_at(step) + gate_rows_[row], states_at(step) + state_rows_[row],
            states_at(step + 1) + state_rows_[row]};
  }

  void advance(const StageData& data, std::size_t step, std::size_t row) const {
    const CellStep cell = cell_at(step, row);
    const bool masked = is_masked(data, step, row);
    if (masked) {
      std::copy_n(cell.before, state_size_, cell.after);
    } else {
      (settings_.is_lstm ? lstm_forward : gru_forward)(cell);
    }
    const Values output = output_at(data.outputs[0], step, row);
    if (masked && settings_.zero_masked_outputs) {
      std::ranges::fill(output, 0.0F);
    } else {
      std::copy_n(cell.after, output.size(), output.begin());
    }
  }

  void go_back(const StageData& data, std::size_t step, std::size_t row, Values carried) const {
    const CellStep cell = cell_at(step, row);
    const bool masked = is_masked(data, step, row);
    if (!data.output_gradients[0].empty() && !(masked && settings_.zero_masked_outputs))
      add_scaled(output_at(data.output_gradients[0], step, row), 1, carried);
    if (masked) {
      std::fill_n(cell.gates, biases_.size(), 0.0F);
    } else {
      (settings_.is_lstm ? lstm_backward : gru_backward)(cell, carried.data());
    }
  }

  /// Pairs each row's h and c in `states` with its place in the outputs after the first.
  template <class Visit>
  void for_each_last_state(const std::vector<Values>& outputs, float* states,
                           const Visit& visit) const {
    for (std::size_t i = 1; i < outputs.size(); ++i) {
      for (std::size_t row = 0; row < outputs[i].size() / settings_.units; ++row)
        visit(states + state_rows_[row] + ((i - 1) * units_), &outputs[i][row * settings_.units]);
    }
  }

  RecurrentSettings settings_;
  /// The number of units, padded to whole vectors.
  std::size_t units_;
  std::size_t state_size_;
  GateProduct input_;
  GateProduct state_;
  std::vector<float> biases_;
  std::vector<float> bias_sums_;
  std::size_t steps_ = 0;
  Offsets gate_rows_;
  Offsets state_rows_;
  Offsets input_rows_;
  Offsets all_state_rows_;
  Offsets all_input_rows_;
  Buffer<float> gates_;
  Buffer<float> states_;
  /// The gradient of the states, as it goes back through the steps.
  Buffer<float> carried_;
};

}  // namespace

StagePointer recurrent_stage(const RecurrentSettings& settings, const StageParameters& of_input,
                             const StageParameters& of_state) {
  return std::make_unique<RecurrentStage>(settings, of_input, of_state);
}

}  // namespace deepassay::engine
