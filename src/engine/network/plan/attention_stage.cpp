#include "engine/kernels/matrix_product.hpp"
#include "engine/kernels/row_norms.hpp"
#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

/// The matrices of all heads within one sample of a slot.
struct HeadMatrices {
  Offsets heads;
  std::size_t row_step;
  Offsets rows;
  Offsets columns;

  explicit HeadMatrices(const View& view)
      : heads(view.offsets(view.shape.size() - 2)),
        row_step(view.strides.end()[-2]),
        rows(evenly(view.shape.end()[-2], row_step)),
        columns(evenly(view.shape.back(), 1)) {}

  /// Returns the values from the start of one matrix on.
  Values at(Values slot, std::size_t samples, std::size_t index) const {
    return slot.subspan((index / heads.size() * (slot.size() / samples)) +
                        heads[index % heads.size()]);
  }

  MatrixView right(Values start) const { return {start, rows.size(), columns.size(), row_step}; }
  LeftFactor left(Values start) const { return {start.data(), rows, columns}; }
  LeftFactor transposed_left(Values start) const { return {start.data(), columns, rows}; }
  ProductTarget sums(Values start) const { return {start.data(), rows, true}; }
};

View attended_view(const AttentionSettings& settings) {
  const Shape& queries = settings.queries.shape;
  const auto heads =
      static_cast<std::int64_t>(element_count(Shape(queries.begin(), queries.end() - 2)));
  return View::contiguous(0, {queries.end()[-2], heads, settings.values.shape.back()})
      .permuted({1, 0, 2});
}

/// Scaled dot-product attention, a head at a time, so that its probabilities stay in the cache from
/// the scores to the result. Training keeps them for the backward pass, but not their dropout.
class AttentionStage final : public Stage {
 public:
  explicit AttentionStage(const AttentionSettings& settings)
      : Stage({.kept_inputs = 3, .adds = true}),
        settings_(settings),
        queries_(settings.queries),
        keys_(settings.keys),
        values_(settings.values),
        output_(attended_view(settings)),
        pairs_(View::contiguous(0, {std::ssize(queries_.rows), std::ssize(keys_.rows)})),
        size_(queries_.rows.size() * keys_.rows.size()) {}

  void forward(const StageData& data, const Pass& pass) override {
    const std::size_t count = data.rows * queries_.heads.size();
    const Values kept = probabilities_.sized((pass.training ? count : 1) * size_);
    std::ranges::fill(data.outputs[0], 0.0F);
    for (std::size_t i = 0; i < count; ++i) {
      const Values probabilities = kept.subspan(pass.training ? i * size_ : 0, size_);
      right_.pack(keys_.right(keys_.at(data.inputs[1], data.rows, i)).transposed());
      right_.multiply(queries_.left(queries_.at(data.inputs[0], data.rows, i)),
                      {probabilities.data(), pairs_.rows});
      softmax_rows(probabilities, keys_.rows.size(), settings_.scale, settings_.is_causal);
      right_.pack(values_.right(values_.at(data.inputs[2], data.rows, i)));
      right_.multiply(pairs_.left(dropped(probabilities, i, pass)),
                      output_.sums(output_.at(data.outputs[0], data.rows, i)));
    }
  }

  void backward(const StageData& data, const Pass& pass) override {
    data.start_sums();
    for (std::size_t i = 0; i < data.rows * queries_.heads.size(); ++i) {
      const Values probabilities = probabilities_.values().subspan(i * size_, size_);
      const Values incoming = output_.at(data.output_gradients[0], data.rows, i);
      const auto add_gradient = [&](std::size_t input, const HeadMatrices& matrices,
                                    const LeftFactor& left, const MatrixView& right) {
        if (data.input_gradients[input].empty()) return;
        right_.pack(right);
        right_.multiply(left,
                        matrices.sums(matrices.at(data.input_gradients[input], data.rows, i)));
      };
      add_gradient(2, values_, pairs_.transposed_left(dropped(probabilities, i, pass)),
                   output_.right(incoming));
      const Values of_scores = scratch_.sized(size_);
      right_.pack(values_.right(values_.at(data.inputs[2], data.rows, i)).transposed());
      right_.multiply(output_.left(incoming), {of_scores.data(), pairs_.rows});
      dropped(of_scores, i, pass);
      softmax_rows_gradient(probabilities, keys_.rows.size(), settings_.scale, of_scores);
      add_gradient(0, queries_, pairs_.left(of_scores),
                   keys_.right(keys_.at(data.inputs[1], data.rows, i)));
      add_gradient(1, keys_, pairs_.transposed_left(of_scores),
                   queries_.right(queries_.at(data.inputs[0], data.rows, i)));
    }
  }

 private:
  /// Returns one head's values after dropout, which is applied in the scratch memory.
  Values dropped(Values values, std::size_t index, const Pass& pass) {
    if (settings_.dropout_rate == 0) return values;
    const Values result = scratch_.sized(size_);
    hand_on(values, result);
    drop_out({pass.stream.child(settings_.dropout_layer).key(),
              ((pass.first_row * queries_.heads.size()) + index) * size_, settings_.dropout_rate},
             result);
    return result;
  }

  AttentionSettings settings_;
  HeadMatrices queries_;
  HeadMatrices keys_;
  HeadMatrices values_;
  HeadMatrices output_;
  /// This describes a matrix with a value for each query and key, and `size_` is its size.
  HeadMatrices pairs_;
  std::size_t size_;
  RightFactor right_;
  Buffer<float> probabilities_;
  Buffer<float> scratch_;
};

}  // namespace

StagePointer attention_stage(const AttentionSettings& settings) {
  return std::make_unique<AttentionStage>(settings);
}

}  // namespace deepassay::engine
