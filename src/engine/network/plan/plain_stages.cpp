// These stages have no parameters.
#include "engine/kernels/matrix_product.hpp"
#include "engine/kernels/max_pool.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

class ClampedSumStage final : public Stage {
 public:
  explicit ClampedSumStage(Bounds bounds)
      : Stage({.keeps_output = bounds.any(), .in_place = true}), bounds_(bounds) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    clamped_sum(data.inputs[0], data.inputs.size() > 1 ? data.inputs[1] : Values(), bounds_,
                data.outputs[0]);
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const Values gradient = data.output_gradients[0];
    if (bounds_.any()) clamp_gradient(data.outputs[0], gradient, bounds_, gradient);
    for (const Values outgoing : data.input_gradients) hand_on(gradient, outgoing);
  }

 private:
  Bounds bounds_;
};

class DropoutStage final : public Stage {
 public:
  DropoutStage(std::string layer, double rate)
      : Stage({.in_place = true}), layer_(std::move(layer)), rate_(rate) {}

  void forward(const StageData& data, const Pass& pass) override {
    drop(data.inputs[0], data.outputs[0], data.rows, pass);
  }

  void backward(const StageData& data, const Pass& pass) override {
    drop(data.output_gradients[0], data.input_gradients[0], data.rows, pass);
  }

 private:
  void drop(Values from, Values to, std::size_t rows, const Pass& pass) const {
    hand_on(from, to);
    drop_out({pass.stream.child(layer_).key(), pass.first_row * (to.size() / rows), rate_}, to);
  }

  std::string layer_;
  double rate_;
};

class ActivityPenaltyStage final : public Stage {
 public:
  explicit ActivityPenaltyStage(const ActivityPenalty& penalty)
      : Stage({.kept_inputs = 1, .adds = true}), penalty_(penalty) {}

  void forward(const StageData& data, const Pass& pass) override {
    const auto [magnitudes, squares] = power_sums(data.inputs[0]);
    const Penalty factors = factors_in(pass);
    pass.activity->sum += (factors.l1 * magnitudes) + (factors.l2 * squares);
  }

  void backward(const StageData& data, const Pass& pass) override {
    const Penalty factors = factors_in(pass);
    data.start_sums();
    add_penalty_gradient(data.inputs[0], static_cast<float>(factors.l1),
                         static_cast<float>(factors.l2), data.input_gradients[0]);
  }

 private:
  Penalty factors_in(const Pass& pass) const {
    const auto rows = static_cast<double>(penalty_.is_summed ? 1 : pass.activity->batch_rows);
    return {.l1 = penalty_.factors.l1 / rows, .l2 = penalty_.factors.l2 / rows};
  }

  ActivityPenalty penalty_;
};

class MaxPoolStage final : public Stage {
 public:
  explicit MaxPoolStage(const Window& window)
      : Stage({}), pool_(window), channels_(window.channels) {}

  void forward(const StageData& data, const Pass& pass) override {
    const std::size_t pooled = pool_.pooled_size();
    const std::span<std::int32_t> sources = sources_.sized(pass.training ? data.rows * pooled : 0);
    for (std::size_t image = 0; image < data.rows; ++image) {
      pool_.forward(&data.inputs[0][image * pool_.image_size()], &data.outputs[0][image * pooled],
                    pass.training ? &sources[image * pooled] : nullptr);
    }
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    max_pool_backward(data.rows, channels_, data.output_gradients[0], sources_.values(),
                      data.input_gradients[0]);
  }

 private:
  MaxPool pool_;
  std::size_t channels_;
  Buffer<std::int32_t> sources_;
};

class MeanStage final : public Stage {
 public:
  explicit MeanStage(std::size_t width) : Stage({.rows_at_once = 1}), width_(width) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    const std::size_t size = data.inputs[0].size() / data.rows;
    std::ranges::fill(data.outputs[0], 0.0F);
    for (std::size_t row = 0; row < data.rows; ++row) {
      add_column_sums(data.inputs[0].subspan(row * size, size),
                      data.outputs[0].subspan(row * width_, width_));
    }
    divide(data.outputs[0], size / width_);
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    const std::size_t count = data.input_gradients[0].size() / data.output_gradients[0].size();
    divide(data.output_gradients[0], count);
    float* next = data.input_gradients[0].data();
    for (std::size_t line = 0; line < data.rows * count; ++line)
      next = std::copy_n(&data.output_gradients[0][line / count * width_], width_, next);
  }

 private:
  static void divide(Values values, std::size_t count) {
    for (float& value : values) value /= static_cast<float>(count);
  }

  std::size_t width_;
};

/// The view is walked as lines along its last axis.
class CopyStage final : public Stage {
 public:
  explicit CopyStage(const View& view)
      : Stage({.adds = true}),
        starts_(view.offsets(view.shape.size() - 1)),
        length_(view.shape.back()),
        step_(view.strides.back()) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    for_each_cell(data.rows, data.inputs[0], data.outputs[0],
                  [](float viewed, float& copied) { copied = viewed; });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    data.start_sums();
    for_each_cell(data.rows, data.input_gradients[0], data.output_gradients[0],
                  [](float& viewed, float copied) { viewed += copied; });
  }

 private:
  template <class Visit>
  void for_each_cell(std::size_t rows, Values slot, Values copy, const Visit& visit) const {
    std::size_t next = 0;
    for (std::size_t sample = 0; sample < slot.size(); sample += slot.size() / rows) {
      for (const std::size_t start : starts_) {
        for (std::size_t i = 0; i < length_; ++i)
          visit(slot[sample + start + (i * step_)], copy[next++]);
      }
    }
  }

  Offsets starts_;
  std::size_t length_;
  std::size_t step_;
};

class ConcatenationStage final : public Stage {
 public:
  explicit ConcatenationStage(std::size_t rows) : Stage({}), rows_(rows) {}

  void forward(const StageData& data, const Pass& /*pass*/) override {
    for_each_piece(data, [&](std::size_t input, std::size_t own, std::size_t joint, auto width) {
      std::copy_n(&data.inputs[input][own], width, &data.outputs[0][joint]);
    });
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    for_each_piece(data, [&](std::size_t input, std::size_t own, std::size_t joint, auto width) {
      if (data.input_gradients[input].empty()) return;
      std::copy_n(&data.output_gradients[0][joint], width, &data.input_gradients[input][own]);
    });
  }

 private:
  template <class Visit>
  void for_each_piece(const StageData& data, const Visit& visit) const {
    const std::size_t lines = data.rows * rows_;
    const std::size_t joint_width = data.outputs[0].size() / lines;
    for (std::size_t input = 0, column = 0; input < data.inputs.size(); ++input) {
      const std::size_t width = data.inputs[input].size() / lines;
      for (std::size_t line = 0; line < lines; ++line)
        visit(input, line * width, (line * joint_width) + column, width);
      column += width;
    }
  }

  std::size_t rows_;
};

}  // namespace

StagePointer clamped_sum_stage(Bounds bounds) { return std::make_unique<ClampedSumStage>(bounds); }

StagePointer dropout_stage(std::string layer, double rate) {
  return std::make_unique<DropoutStage>(std::move(layer), rate);
}

StagePointer activity_penalty_stage(const ActivityPenalty& penalty) {
  return std::make_unique<ActivityPenaltyStage>(penalty);
}

StagePointer max_pool_stage(const Window& window) { return std::make_unique<MaxPoolStage>(window); }

StagePointer mean_stage(std::size_t width) { return std::make_unique<MeanStage>(width); }

StagePointer copy_stage(const View& view) { return std::make_unique<CopyStage>(view); }

StagePointer concatenation_stage(std::size_t rows) {
  return std::make_unique<ConcatenationStage>(rows);
}

}  // namespace deepassay::engine
