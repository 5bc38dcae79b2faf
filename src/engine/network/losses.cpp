#include "engine/network/losses.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/softplus.h>

#include <numbers>

#include "core/registry.hpp"

namespace deepassay::engine {
namespace {

/// This is the default of Keras' backend.epsilon(), so that losses are clipped as in Keras.
constexpr double keras_epsilon = 1e-7;

using In = const Tensor&;

Tensor clip_probability(In p) { return p.clamp(keras_epsilon, 1 - keras_epsilon); }

Tensor hinge_margins(In y, In p) {
  const bool binary = (y == 0).logical_or(y == 1).all().item<bool>();
  return (1 - ((binary ? (y * 2) - 1 : y) * p)).clamp_min(0);
}

Tensor softmax_crossentropy(In y, In logits) { return (y.neg() * logits.log_softmax(-1)).sum(-1); }

Tensor gaze_angle(In y, In p) {
  const Tensor a = y.select(-1, 0);
  const Tensor b = p.select(-1, 0);
  const Tensor cosine =
      (a.sin() * b.sin() * (y.select(-1, 1) - p.select(-1, 1)).cos()) + (a.cos() * b.cos());
  return cosine.clamp(-0.99999, 0.99999).acos();  // The slope of acos is infinite at 1.
}

struct LossFormula {
  std::string_view name;
  Tensor (*of)(In y, In p);
};

const std::vector<LossFormula>& loss_formulas() {
  static const std::vector<LossFormula> all{
      {"mean_squared_error", [](In y, In p) { return (p - y).square().mean(-1); }},
      {"mean_absolute_error", [](In y, In p) { return (p - y).abs().mean(-1); }},
      {"mean_absolute_percentage_error",
       [](In y, In p) {
         return ((p - y) / y.abs().clamp_min(keras_epsilon)).abs().mean(-1) * 100;
       }},
      {"mean_squared_logarithmic_error",
       [](In y, In p) {
         return (p.clamp_min(keras_epsilon).log1p() - y.clamp_min(keras_epsilon).log1p())
             .square()
             .mean(-1);
       }},
      {"squared_hinge", [](In y, In p) { return hinge_margins(y, p).square().mean(-1); }},
      {"hinge", [](In y, In p) { return hinge_margins(y, p).mean(-1); }},
      {"categorical_hinge",
       [](In y, In p) { return (((1 - y) * p).amax(-1) - (y * p).sum(-1) + 1).clamp_min(0); }},
      {"logcosh",
       [](In y, In p) {
         const Tensor error = p - y;
         return (error + at::softplus(error * -2) - std::numbers::ln2).mean(-1);
       }},
      {"huber_loss", [](In y, In p) { return at::huber_loss(p, y, at::Reduction::None).mean(-1); }},
      {"categorical_crossentropy",
       [](In y, In p) { return (y.neg() * clip_probability(p / p.sum(-1, true)).log()).sum(-1); }},
      {"binary_crossentropy",
       [](In y, In p) {
         const Tensor clipped = clip_probability(p);
         return (((y - 1) * (1 - clipped).log()) - (y * clipped.log())).mean(-1);
       }},
      {"kullback_leibler_divergence",
       [](In y, In p) {
         const Tensor clipped = y.clamp(keras_epsilon, 1);
         return (clipped * (clipped / p.clamp(keras_epsilon, 1)).log()).sum(-1);
       }},
      {"poisson", [](In y, In p) { return (p - (y * (p + keras_epsilon).log())).mean(-1); }},
      {"sparse_categorical_crossentropy",
       [](In y, In p) { return softmax_crossentropy(y, clip_probability(p).log()); }},
      {"gaze_angle", gaze_angle},
      {"negative_log_likelihood", [](In y, In p) { return (y.neg() * p).sum(-1); }},
  };
  return all;
}

bool is_binary(const Loss& loss) { return loss.name == "binary_crossentropy"; }

/// Returns the losses along the last axis.
Tensor last_axis_losses(const Loss& loss, const Tensor& targets, const Output& output) {
  const bool from_scores = reads_scores(loss, output.activation);
  if (!from_scores && !(loss.is_crossentropy() && loss.from_logits)) {
    return get_named(loss_formulas(), loss.name, "loss").of(targets, output.values);
  }
  const Tensor& logits = from_scores ? output.scores : output.values;
  if (!is_binary(loss)) return softmax_crossentropy(targets, logits);
  return at::binary_cross_entropy_with_logits(logits, targets, {}, {}, at::Reduction::None)
      .mean(-1);
}

}  // namespace

Tensor loss_rows(const Tensor& values, const Task& task) {
  if (!values.defined()) return values;
  if (!task.is_segmentation()) return values.flatten(1);
  const auto channels = static_cast<std::int64_t>(task.channels());
  return task.masks.channels_first ? values.reshape({values.size(0), channels, -1}).transpose(1, 2)
                                   : values.reshape({values.size(0), -1, channels});
}

bool reads_scores(const Loss& loss, std::string_view activation) {
  if (!loss.is_crossentropy()) return false;
  if (loss.before_activation) return activation == "sigmoid" || activation == "softmax";
  return activation == (is_binary(loss) ? "sigmoid" : "softmax");
}

Tensor row_losses(const Loss& loss, const Task& task, const Tensor& targets, const Output& output) {
  const Output rows{loss_rows(output.scores, task), output.activation,
                    loss_rows(output.values, task)};
  if (!task.is_segmentation()) return last_axis_losses(loss, targets, rows);
  const auto classes = static_cast<std::int64_t>(task.masks.classes);
  // A single score is that of class 1.
  const Tensor scored = at::arange(task.channels() == 1 ? 1 : 0, classes, targets.options());
  const Tensor losses =
      last_axis_losses(loss, (targets.unsqueeze(-1) == scored).to(targets.dtype()), rows);
  if (!task.masks.ignored_label) return losses.mean(-1);
  const Tensor counts = targets != *task.masks.ignored_label;
  return losses.where(counts, 0).sum(-1) / counts.sum(-1).clamp_min(1);
}

}  // namespace deepassay::engine
