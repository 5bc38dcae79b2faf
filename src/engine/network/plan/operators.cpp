// This file plans the operators with which PyTorch and ONNX models rearrange values and attend.
#include <numeric>
#include <set>

#include "engine/network/plan/planner.hpp"
#include "engine/onnx/node.hpp"

namespace deepassay::engine {
namespace {

/// An operator layer whose first operands are inputs of floats, and whose others are literals. Its
/// fields come from a model file, so a rule applies only where it gives the declared shape.
class SimpleOperator {
 public:
  static std::optional<SimpleOperator> of(const NetworkNode* node, std::size_t inputs) {
    if (node == nullptr || node->layer.type != "operator" || node->inputs.size() != inputs ||
        !node->parameters.empty() || !node->further_shapes.empty())
      return std::nullopt;
    SimpleOperator found(*node);
    const std::vector<Operand>& operands = found.fields_.operands;
    const auto is_input = [](const Operand& operand) {
      return operand.source == Operand::Source::input && operand.dtype == DType::f32 &&
             !operand.shape.empty();
    };
    if (operands.size() < inputs ||
        !std::ranges::all_of(std::span(operands).first(inputs), is_input))
      return std::nullopt;
    return found;
  }

  const NetworkNode& node() const { return *node_; }
  const std::string& name() const { return fields_.call.name; }
  const Shape& shape(std::size_t operand = 0) const { return fields_.operands[operand].shape; }
  std::int64_t rank() const { return std::ssize(shape()); }
  onnx::Node arguments() const { return {fields_.call, literals_}; }

  View input(Planner& planner, std::size_t operand = 0) const {
    return planner.reshaped(planner.input(*node_, operand), shape(operand));
  }

  bool gives(const Shape& shape) const {
    return element_count(shape) == element_count(node_->output_shape);
  }

 private:
  explicit SimpleOperator(const NetworkNode& node)
      : node_(&node), fields_(OperatorFields::of(node.layer)) {
    for (const Operand& operand : fields_.operands) {
      literals_.push_back(operand.source == Operand::Source::literal
                              ? onnx::to_typed_tensor(operand.values)
                              : Tensor());
    }
  }

  const NetworkNode* node_;
  OperatorFields fields_;
  onnx::Tensors literals_;
};

Shape all_axes(std::int64_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::optional<View> transposed_view(const View& view, const onnx::Node& arguments) {
  const Shape axes = all_axes(std::ssize(view.shape));
  const Shape order = arguments.integers("perm", Shape(axes.rbegin(), axes.rend()));
  if (!std::ranges::is_permutation(order, axes)) return std::nullopt;
  return view.permuted(order);
}

std::optional<View> gathered_view(const View& view, const onnx::Node& arguments) {
  const std::int64_t axis = arguments.axis(0, std::ssize(view.shape));
  const Shape indices = onnx::integers_of(arguments[1]);
  const std::int64_t length = view.shape[axis];
  if (indices.size() != 1 || indices[0] < -length || indices[0] >= length) return std::nullopt;
  return view.sliced(axis, (indices[0] + length) % length, 1);
}

std::optional<View> sliced_view(const View& view, const onnx::Node& arguments) {
  const Shape starts = arguments.integers("starts", 1);
  const Shape ends = arguments.integers("ends", 2);
  const Shape axes = arguments.integers("axes", 3);
  if (starts.size() != 1 || ends.size() != 1 || axes.size() != 1 ||
      (arguments.has(4) && onnx::integers_of(arguments[4]) != Shape{1}))
    return std::nullopt;
  const std::int64_t axis = onnx::wrap_axis(axes[0], std::ssize(view.shape));
  const auto inside = [length = view.shape[axis]](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + length : index, 0, length);
  };
  if (inside(ends[0]) <= inside(starts[0])) return std::nullopt;
  return view.sliced(axis, inside(starts[0]), inside(ends[0]) - inside(starts[0]));
}

std::optional<View> mean_view(Planner& planner, const SimpleOperator& mean) {
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : mean.arguments().integers("axes", 1))
    axes.insert(onnx::wrap_axis(axis, mean.rank()));
  Shape result = mean.shape();
  for (const std::int64_t axis : axes) result[axis] = 1;
  if (axes.empty() || !mean.gives(result)) return std::nullopt;
  return plan_mean(planner, mean.input(planner), {axes.begin(), axes.end()}, result);
}

std::optional<View> result_of(Planner& planner, const SimpleOperator& simple) {
  const std::string& name = simple.name();
  if (name == "Transpose") return transposed_view(simple.input(planner), simple.arguments());
  if (name == "Gather") return gathered_view(simple.input(planner), simple.arguments());
  if (name == "Slice") return sliced_view(simple.input(planner), simple.arguments());
  if (name == "ReduceMean") return mean_view(planner, simple);
  if (std::ranges::count(Names{"Flatten", "Reshape", "Squeeze", "Unsqueeze"}, name) > 0 ||
      (name == "Concat" && simple.arguments().operands.size() == 1))
    return planner.input(simple.node());
  return std::nullopt;
}

Shape with_last_swapped(std::int64_t rank) {
  Shape order = all_axes(rank);
  std::swap(order.end()[-1], order.end()[-2]);
  return order;
}

/// The nodes of softmax(queries x keys x scale) x values, from its first product on.
struct AttentionNodes {
  std::vector<const NetworkNode*> nodes;
  AttentionSettings settings;

  const NetworkNode* next(const Planner& planner) const {
    return planner.sole_reader(*nodes.back());
  }

  void take_scale(const Planner& planner) {
    const auto scaling = SimpleOperator::of(next(planner), 1);
    if (!scaling || (scaling->name() != "Mul" && scaling->name() != "Div")) return;
    const std::vector<double> factors = onnx::numbers_of(scaling->arguments()[1]);
    if (factors.size() != 1 || !std::isnormal(factors[0]) || factors[0] < 0) return;
    settings.scale = static_cast<float>(scaling->name() == "Mul" ? factors[0] : 1 / factors[0]);
    nodes.push_back(&scaling->node());
  }

  bool take_softmax(const Planner& planner, std::int64_t keys) {
    const auto softmax = SimpleOperator::of(next(planner), 1);
    if (!softmax || softmax->name() != "Softmax" || softmax->shape().back() != keys) return false;
    const onnx::Node arguments = softmax->arguments();
    nodes.push_back(&softmax->node());
    return arguments.axis(arguments.call.opset < 13 ? 1 : -1, softmax->rank()) ==
           softmax->rank() - 1;
  }

  void take_dropout(const Planner& planner) {
    const NetworkNode* dropout = next(planner);
    if (dropout == nullptr || !dropout->is_plain_dropout()) return;
    settings.dropout_layer = dropout->layer.name;
    settings.dropout_rate = dropout->layer.get<double>("rate");
    nodes.push_back(dropout);
  }
};

/// Returns the shape of a product of stacks of matrices, or nothing if one of them is broadcast.
Shape product_shape(const SimpleOperator& product) {
  Shape left = product.shape(0);
  const Shape& right = product.shape(1);
  if (product.name() != "MatMul" || left.size() < 2 || left.size() != right.size() ||
      !std::equal(left.begin(), left.end() - 2, right.begin()) || left.back() != right.end()[-2])
    return {};
  left.back() = right.back();
  return product.gives(left) ? left : Shape();
}

bool plan_attention_operators(Planner& planner, const SimpleOperator& scores) {
  const Shape pairs = product_shape(scores);
  if (pairs.empty()) return false;
  AttentionNodes found{{&scores.node()}};
  found.take_scale(planner);
  if (!found.take_softmax(planner, pairs.back())) return false;
  found.take_dropout(planner);
  const auto last = SimpleOperator::of(found.next(planner), 2);
  if (!last || last->shape(0) != pairs || product_shape(*last).empty() ||
      !planner.reads(last->node(), 0, *found.nodes.back()) || !planner.is_ready(last->node(), 1))
    return false;
  const auto with_close_features = [&](const View& view) {
    return view.strides.back() == 1 ? view : View::contiguous(planner.slot_of(view), view.shape);
  };
  AttentionSettings& settings = found.settings;
  settings.queries = with_close_features(scores.input(planner, 0));
  settings.keys =
      with_close_features(scores.input(planner, 1).permuted(with_last_swapped(scores.rank())));
  settings.values = with_close_features(last->input(planner, 1));
  const auto heads = static_cast<std::int64_t>(element_count({pairs.begin(), pairs.end() - 2}));
  const View attended = planner.append(
      attention_stage(settings), {settings.queries.slot, settings.keys.slot, settings.values.slot},
      {{pairs.end()[-2], heads, settings.values.shape.back()}})[0];
  for (const NetworkNode* node : found.nodes) planner.skip(*node);
  planner.define(last->node(),
                 planner.reshaped(attended.permuted({1, 0, 2}), last->node().output_shape));
  return true;
}

}  // namespace

bool is_sum_operator(const NetworkNode& node) {
  const auto sum = SimpleOperator::of(&node, 2);
  return sum && sum->name() == "Add" && sum->shape(0) == sum->shape(1);
}

bool plan_operator(Planner& planner, const NetworkNode& node) {
  return naming_errors("layer " + quote(node.layer.owner), [&] {
    if (const auto product = SimpleOperator::of(&node, 2))
      return plan_attention_operators(planner, *product);
    const auto simple = SimpleOperator::of(&node, 1);
    const std::optional<View> result = simple ? result_of(planner, *simple) : std::nullopt;
    if (!simple || !result || !simple->gives(result->shape)) return false;
    planner.define(node, planner.reshaped(*result, node.output_shape));
    return true;
  });
}

}  // namespace deepassay::engine
