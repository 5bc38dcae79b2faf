// These stages have no parameters.
#include <algorithm>

#include "engine/kernels/elementwise.hpp"
#include "engine/kernels/lanes.hpp"
#include "engine/kernels/max_pool.hpp"
#include "engine/network/chain/stage.hpp"

namespace deepassay::engine {
namespace {

// A later dropout may safely overwrite the output: it keeps a value's sign or zeroes its gradient.
class ReluStage final : public Stage {
 public:
  Values forward(Values input, const Pass& /*pass*/) override {
    rectify(input);
    return result_ = input;
  }

  Values backward(Values gradient, const Pass& /*pass*/) override {
    rectify_gradient(result_, gradient);
    return gradient;
  }

 private:
  Values result_;
};

class DropoutStage final : public Stage {
 public:
  DropoutStage(std::string layer, std::size_t sample_size, double rate)
      : layer_(std::move(layer)), sample_size_(sample_size), rate_(rate) {}

  Values forward(Values input, const Pass& pass) override {
    if (pass.training)
      drop_out({pass.stream.child(layer_).key(), pass.first_row * sample_size_, rate_}, input);
    return input;
  }

  Values backward(Values gradient, const Pass& pass) override { return forward(gradient, pass); }

 private:
  std::string layer_;
  std::size_t sample_size_;
  double rate_;
};

class MaxPoolStage final : public Stage {
 public:
  explicit MaxPoolStage(const Window& window) : pool_(window), channels_(window.channels) {}

  Values forward(Values input, const Pass& pass) override {
    const std::size_t pooled = pool_.pooled_size();
    const Values output = output_.sized(input.size() / pool_.image_size() * pooled);
    const std::span<std::int32_t> sources = sources_.sized(pass.training ? output.size() : 0);
    for (std::size_t image = 0; image < output.size() / pooled; ++image) {
      pool_.forward(&input[image * pool_.image_size()], &output[image * pooled],
                    pass.training ? &sources[image * pooled] : nullptr);
    }
    return output;
  }

  Values backward(Values gradient, const Pass& /*pass*/) override {
    const std::size_t count = gradient.size() / pool_.pooled_size();
    const Values outgoing = outgoing_.sized(count * pool_.image_size());
    max_pool_backward(count, channels_, gradient, sources_.values(), outgoing);
    return outgoing;
  }

 private:
  MaxPool pool_;
  std::size_t channels_;
  Buffer<std::int32_t> sources_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

class PaddingStage final : public Stage {
 public:
  explicit PaddingStage(const Window& window)
      : rows_(window.rows.input),
        line_(window.columns.input * window.channels),
        padded_line_(padded(window.columns) * window.channels),
        padded_size_(padded(window.rows) * padded_line_),
        corner_((window.rows.pad_before * padded_line_) +
                (window.columns.pad_before * window.channels)) {}

  Values forward(Values input, const Pass& /*pass*/) override {
    const Values output = output_.sized(input.size() / (rows_ * line_) * padded_size_);
    std::ranges::fill(output, 0.0F);
    for (std::size_t line = 0; line < input.size() / line_; ++line)
      std::copy_n(&input[line * line_], line_, &output[start_of(line)]);
    return output;
  }

  Values backward(Values gradient, const Pass& /*pass*/) override {
    const Values outgoing = outgoing_.sized(gradient.size() / padded_size_ * rows_ * line_);
    for (std::size_t line = 0; line < outgoing.size() / line_; ++line)
      std::copy_n(&gradient[start_of(line)], line_, &outgoing[line * line_]);
    return outgoing;
  }

 private:
  static std::size_t padded(const WindowAxis& axis) {
    return axis.pad_before + axis.input + axis.pad_after;
  }

  std::size_t start_of(std::size_t line) const {
    return (line / rows_ * padded_size_) + corner_ + (line % rows_ * padded_line_);
  }

  std::size_t rows_;
  std::size_t line_;
  std::size_t padded_line_;
  std::size_t padded_size_;
  std::size_t corner_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

class TransposingStage final : public Stage {
 public:
  TransposingStage(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns) {}

  Values forward(Values input, const Pass& /*pass*/) override {
    return transpose(input, rows_, columns_, output_);
  }

  Values backward(Values gradient, const Pass& /*pass*/) override {
    return transpose(gradient, columns_, rows_, outgoing_);
  }

 private:
  static Values transpose(Values from, std::size_t height, std::size_t width, Buffer<float>& into) {
    const Values to = into.sized(from.size());
    for (std::size_t start = 0; start < from.size(); start += height * width) {
      for (std::size_t column = 0; column < width; ++column) {
        for (std::size_t row = 0; row < height; ++row)
          to[start + (column * height) + row] = from[start + (row * width) + column];
      }
    }
    return to;
  }

  std::size_t rows_;
  std::size_t columns_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

}  // namespace

StagePointer relu_stage() { return std::make_unique<ReluStage>(); }

StagePointer dropout_stage(std::string layer, std::size_t sample_size, double rate) {
  return std::make_unique<DropoutStage>(std::move(layer), sample_size, rate);
}

StagePointer max_pool_stage(const Window& window) { return std::make_unique<MaxPoolStage>(window); }

StagePointer padding_stage(const Window& window) { return std::make_unique<PaddingStage>(window); }

StagePointer transposing_stage(std::size_t rows, std::size_t columns) {
  return std::make_unique<TransposingStage>(rows, columns);
}

}  // namespace deepassay::engine
