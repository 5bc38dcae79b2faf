#include "model/layers/operator.hpp"

#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/functorch/DynamicLayer.h>

#include "core/error.hpp"
#include "engine/network/layers/operation.hpp"
#include "engine/onnx/node.hpp"

namespace deepassay::engine {
namespace {

namespace functorch = at::functorch;
using Source = Operand::Source;

/// While this object lives, LibTorch applies each operation to all rows of the tensors whose batch
/// axis it has hidden, in one call, as torch.vmap does.
class EachRow {
 public:
  explicit EachRow(std::int64_t rows)
      : rows_(rows),
        level_(functorch::initAndPushDynamicLayer(functorch::TransformType::Vmap, c10::SymInt(rows),
                                                  functorch::RandomnessType::Error)) {}
  ~EachRow() { functorch::popDynamicLayerAndDeleteMetadata(); }
  EachRow(const EachRow&) = delete;
  EachRow& operator=(const EachRow&) = delete;

  Tensor hide_batch(const Tensor& x) const { return functorch::addBatchDim(x, 0, level_); }

  Tensor show_batch(const Tensor& x) const {
    if (const auto* hidden = functorch::maybeGetBatchedImpl(x))
      return hidden->value().movedim(hidden->bdim(), 0);
    Shape shape = x.sizes().vec();
    shape.insert(shape.begin(), rows_);
    return x.expand(shape);
  }

 private:
  std::int64_t rows_;
  std::int64_t level_;
};

Tensor with_rows(const Tensor& x, Shape sample) {
  sample.insert(sample.begin(), x.size(0));
  return x.reshape(sample);
}

class OperatorLayer {
 public:
  OperatorLayer(const Layer& layer, const Device& device)
      : name_(layer.owner), fields_(OperatorFields::of(layer)) {
    for (const Operand& operand : fields_.operands) {
      literals_.push_back(operand.source == Source::literal
                              ? to_device(onnx::to_typed_tensor(operand.values), device)
                              : Tensor());
    }
  }

  Tensor operator()(const LayerArguments& in) const {
    std::vector<Tensor> results =
        naming_errors("layer " + quote(name_), [&] { return run_each_row(in); });
    for (std::size_t i = 0; i < fields_.outputs.size(); ++i) {
      const Tensor& result = results[i];
      if (static_cast<std::size_t>(result.numel() / result.size(0)) !=
          element_count(fields_.outputs[i])) {
        throw InputError("layer {} does not give the shape {} that it declares", quote(name_),
                         to_text(fields_.outputs[i]));
      }
      // All values between layers are floats, which hold ids up to 2^24.
      results[i] = with_rows(result, fields_.outputs[i]).to(at::kFloat);
      if (i > 0) in.further.push_back(results[i]);
    }
    return results[0];
  }

 private:
  std::vector<Tensor> run_each_row(const LayerArguments& in) const {
    std::vector<Tensor> operands = literals_;
    auto input = in.inputs.begin();
    auto parameter = in.parameters.begin();
    const EachRow each(in.inputs[0].size(0));
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = fields_.operands[i];
      if (operand.source == Source::input)
        operands[i] = each.hide_batch(with_rows(*input++, operand.shape));
      if (operand.source == Source::parameter) operands[i] = *parameter++;
      if (operands[i].defined()) operands[i] = operands[i].to(onnx::scalar_type(operand.dtype));
    }
    std::vector<Tensor> results = onnx::run(fields_.call, operands);
    for (Tensor& result : results) result = each.show_batch(result);
    return results;
  }

  std::string name_;
  OperatorFields fields_;
  std::vector<Tensor> literals_;
};

Operation make_operator(const LayerContext& context, const Device& device) {
  return OperatorLayer(context.layer, device);
}

}  // namespace

Implementations operator_layers() { return {{"operator", make_operator}}; }

}  // namespace deepassay::engine
