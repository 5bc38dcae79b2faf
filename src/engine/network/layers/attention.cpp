// This file implements attention, and the masks that attention and recurrent layers read.
#include <cmath>

#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {
namespace {

/// Returns a mask that broadcasts to [batch, 1, queries, keys], or none if every pair may attend.
Tensor allowed_pairs(const Layer& layer, const LayerArguments& in) {
  Tensor allowed;
  const auto require = [&](const Tensor& more) {
    allowed = allowed.defined() ? allowed.logical_and(more) : more != 0;
  };
  for (std::size_t i = 0; i < layer.roles.size(); ++i) {
    const Tensor& mask = in.inputs[layer.operand_count() + i];
    if (layer.roles[i] == "attention_mask") {
      require(mask);
    } else {
      require(mask.unsqueeze(layer.roles[i] == "query_mask" ? 2 : 1));
    }
  }
  if (layer.get<bool>("use_causal_mask"))
    require(in.inputs[0].new_ones({1, in.inputs[0].size(1), in.inputs[1].size(1)}).tril());
  return allowed.defined() ? allowed.unsqueeze(1) : allowed;
}

/// A query that may attend to nothing gets the mean of all values, or zeros. Keras 2 takes the
/// mean, but lets gradients through its scores.
Tensor masked_softmax(const Tensor& scores, const Tensor& allowed, const std::string& unattended) {
  if (unattended == "keras_2") return (scores - (allowed.logical_not() * 1e9)).softmax(-1);
  const Tensor shares = scores.where(allowed, -1e9).softmax(-1);
  return unattended == "zero" ? shares * allowed : shares;
}

Tensor attend(const Layer& layer, const LayerArguments& in) {
  const std::size_t step = in.parameters.size() / 4;
  const auto biased = [&](const Tensor& x, std::size_t projection) {
    return step == 2 ? x + in.parameters[(2 * projection) + 1] : x;
  };
  // Projects an input to [batch, heads, steps, width].
  const auto project = [&](std::size_t input, std::size_t projection) {
    const Tensor& kernel = in.parameters[projection * step];
    const Tensor flat = in.inputs[input].matmul(kernel.flatten(1));
    return biased(flat.unflatten(2, kernel.sizes().slice(1)), projection).transpose(1, 2);
  };
  const Tensor queries = project(0, 0);
  const Tensor keys = project(layer.operand_count() - 1, 1);
  Tensor scores =
      (queries / std::sqrt(static_cast<double>(queries.size(3)))).matmul(keys.transpose(2, 3));
  const Tensor allowed = allowed_pairs(layer, in);
  scores = allowed.defined() ? masked_softmax(scores, allowed, layer.get<std::string>("unattended"))
                             : scores.softmax(-1);
  in.further.push_back(scores);
  const auto rate = layer.get<double>("dropout");
  if (in.pass.training && rate > 0)
    scores =
        scores * dropout_mask(in.pass, layer.name, scores, scores.sizes().slice(1).vec(), rate);
  const Tensor attended = scores.matmul(project(1, 2)).transpose(1, 2).flatten(2);
  return biased(attended.matmul(in.parameters[3 * step].flatten(0, 1)), 3);
}

Operation make_attention(const LayerContext& context, const Device& /*device*/) {
  return [layer = context.layer](const LayerArguments& in) { return attend(layer, in); };
}

Operation make_masking(const LayerContext& context, const Device& /*device*/) {
  return [value = context.layer.get<double>("mask_value")](const LayerArguments& in) {
    return in.inputs[0] * (in.inputs[0] != value).any(-1, true);
  };
}

Operation make_mask(const LayerContext& context, const Device& /*device*/) {
  return [value = context.layer.get<double>("mask_value"),
          any = context.layer.get<bool>("any_feature")](const LayerArguments& in) {
    const Tensor differs = in.inputs[0] != value;
    return (any ? differs.any(-1) : differs).to(at::kFloat);
  };
}

}  // namespace

Implementations attention_layers() {
  return {{"multi_head_attention", make_attention}, {"masking", make_masking}, {"mask", make_mask}};
}

}  // namespace deepassay::engine
