#include "graphs.hpp"

#include "dice.hpp"
#include "model/builder.hpp"

namespace deepassay::engine {
namespace {

using Value = std::string;

class GraphDice : public Dice {
 public:
  GraphDice(Random& random, Layout layout) : Dice(random), layout_(layout), builder_(layout) {}

  GraphBuilder& builder() { return builder_; }

  Value add(const std::string& type, const Names& inputs, const Json& fields = Json::object()) {
    return builder_.add(type, type, inputs, fields);
  }

  /// Biases start away from 0, where a wrong one would not show.
  GraphBuilder::Added add_weighted(const std::string& type, const Names& inputs, Json fields) {
    const Json spread{{"name", "random_uniform"}, {"minval", 0.2}, {"maxval", 0.9}};
    for (const Field& field : layer_type(type).fields) {
      const std::string name(field.name);
      if (name == "use_bias" || name == "center" || name == "scale") fields[name] = !one_in(4);
      if (name.starts_with("bias_init") || name.starts_with("gamma_init") ||
          name.starts_with("beta_init") || name.starts_with("moving_"))
        fields[name] = spread;
    }
    NewLayer wanted{Layer{type, type, inputs, std::move(fields)}};
    wanted.layer.frozen = one_in(7);
    wanted.layer.inference_only = one_in(10);
    return builder_.add(std::move(wanted));
  }

  Value weighted(const std::string& type, const Value& x, const Json& fields) {
    return add_weighted(type, {x}, fields).outputs[0];
  }

  Value dense(const Value& x, std::int64_t units) {
    return weighted("dense", x, {{"units", units}});
  }

  Value activated(const Value& x) {
    return add("activation", {x},
               {{"function", among({"relu", "relu", "relu6", "tanh", "linear"})}});
  }

  Value normalised(const Value& x) {
    if (one_in(5)) return x;
    // A large epsilon bounds how much a channel with little variance magnifies rounding.
    return weighted("batch_norm", x,
                    {{"like_pytorch", one_in(2)}, {"momentum", 0.7}, {"epsilon", 0.05}});
  }

  Value dropped(const Value& x) { return one_in(2) ? add("dropout", {x}, {{"rate", 0.2}}) : x; }

  Value sum(const Value& x, const Value& y) {
    const Names both = one_in(2) ? Names{x, y} : Names{y, x};
    const Shape shape = builder_.shape(x);
    return one_in(6) ? operation("Add", both, {floats(shape), floats(shape)}, shape)
                     : add("add", both);
  }

  /// Applies one batch normalisation to two values, whose readers come in the other order.
  Value normalised_twice(const Value& x) {
    const GraphBuilder::Added first =
        add_weighted("batch_norm", {x}, {{"momentum", 0.7}, {"epsilon", 0.05}});
    const Value second = applied_again(first.name, convolved(x, channels(x)));
    const Value late = convolved(second, 16);
    return sum(late, convolved(first.outputs[0], 16));
  }

  Value applied_again(const std::string& layer, const Value& x) {
    NewLayer again{builder_.layer(layer)};
    again.layer.inputs = {x};
    again.layer.shares = layer;
    return builder_.add(std::move(again)).outputs[0];
  }

  Value images() {
    auto shape = each(2, 4, 9).get<Shape>();
    shape.insert(is_last() ? shape.end() : shape.begin(), one_in(4) ? 16 : between(1, 3));
    Value x = activated(normalised(convolved(builder_.add_input("x", shape), filters())));
    for (std::int64_t block = between(1, 3); block > 0; --block) x = image_block(x);
    if (one_in(3)) return add("flatten", {x});
    return add("flatten", {add("global_average_pool2d", {x}, {{"keepdims", one_in(2)}})});
  }

  Value sequences(std::size_t ids) {
    const std::int64_t steps = between(1, 11);
    Value x = builder_.add_input("x", ids == 0 ? Shape{steps, between(1, 20)} : Shape{steps});
    if (ids > 0 && one_in(12)) {
      const Value last = operation("Gather", {x}, {floats({steps}), whole({-1})}, {});
      return weighted("embedding", last, {{"input_dim", ids}, {"output_dim", 4}});
    }
    if (ids > 0) {
      x = weighted("embedding", x,
                   {{"input_dim", ids},
                    {"output_dim", between(2, 20)},
                    {"mask_zero", one_in(2)},
                    {"embeddings_initializer", {{"name", "random_normal"}, {"stddev", 1.0}}}});
    }
    for (std::int64_t block = between(0, 2); block > 0; --block) x = sequence_block(x);
    if (one_in(3)) return add("global_average_pool1d", {x});
    if (one_in(3)) return last_or_mean(x);
    const Names outputs = recurrent(x, false);
    return one_in(2) ? outputs[0] : sum(outputs[1], outputs.back());
  }

  Value table() {
    const std::int64_t width = between(2, 30);
    Value x = dense(builder_.add_input("x", {between(1, 40)}), width);
    for (std::int64_t block = between(1, 3); block > 0; --block) {
      const GraphBuilder::Added first = add_weighted("dense", {x}, {{"units", width}});
      Value y = dropped(activated(normalised(first.outputs[0])));
      if (one_in(3)) y = applied_again(first.name, y);
      x = one_in(5) ? add("multiply", {x, y}) : sum(one_in(5) ? y : x, y);
    }
    return x;
  }

 private:
  bool is_last() const { return layout_ == Layout::channels_last; }
  std::int64_t filters() { return one_in(4) ? between(1, 12) : 8 * between(1, 3); }
  std::int64_t channels(const Value& x) const {
    return is_last() ? builder_.shape(x).back() : builder_.shape(x).front();
  }

  Json window(std::int64_t stride) {
    return {{"kernel_size", one_in(3) ? each(2, 1, 4) : Json{3, 3}},
            {"strides", Shape(2, stride)},
            {"dilation_rate", Shape(2, stride == 1 && one_in(8) ? 2 : 1)},
            {"padding", "same"}};
  }

  Value convolved(const Value& x, std::int64_t count, std::int64_t stride = 1) {
    Json fields = window(stride);
    fields["filters"] = count;
    if (count == channels(x) && one_in(4)) fields["groups"] = count;
    return weighted(fields.contains("groups") || !one_in(6) ? "conv2d" : "separable_conv2d", x,
                    fields);
  }

  Value image_block(const Value& x) {
    const std::int64_t stride = one_in(3) ? 2 : 1;
    const std::int64_t kind = between(0, 6);
    if (kind == 6) return normalised_twice(x);
    if (kind == 0) return activated(normalised(weighted("depthwise_conv2d", x, window(stride))));
    if (kind == 1) {
      const Value more = dropped(activated(convolved(x, filters())));
      return add("concatenate", {x, more}, {{"axis", is_last() ? -1 : 1}});
    }
    if (kind == 2) {
      const Value y = activated(normalised(convolved(x, filters())));
      return add(one_in(3) ? "average_pool2d" : "max_pool2d", {y}, {{"padding", "same"}});
    }
    const std::int64_t count = one_in(2) ? channels(x) : filters();
    const Value y =
        normalised(convolved(activated(normalised(convolved(x, count, stride))), count));
    const bool projects = stride > 1 || count != channels(x);
    const Json pointwise{
        {"filters", count}, {"kernel_size", {1, 1}}, {"strides", Shape(2, stride)}};
    return activated(sum(y, projects ? normalised(weighted("conv2d", x, pointwise)) : x));
  }

  Names recurrent(const Value& x, bool gives_sequences) {
    return add_weighted(among({"lstm", "lstm", "gru", "gru", "simple_rnn"}), {x},
                        {{"units", between(1, 20)},
                         {"return_sequences", gives_sequences},
                         {"bidirectional", among({"no", "no", "concat", "concat", "sum"})},
                         {"go_backwards", one_in(4)},
                         {"zero_output_for_mask", one_in(4)},
                         {"dropout", one_in(8) ? 0.2 : 0.0}})
        .outputs;
  }

  Value sequence_block(const Value& x) {
    if (one_in(3)) return recurrent(x, true)[0];
    const std::int64_t width = builder_.shape(x)[1];
    const Json fields{{"num_heads", between(1, 3)},
                      {"key_dim", between(1, 18)},
                      {"value_dim", between(1, 18)},
                      {"dropout", one_in(2) ? 0.2 : 0.0},
                      {"use_causal_mask", one_in(3)}};
    const Value y =
        one_in(2) ? dense(attention_operators(x), width)
                  : add_weighted("multi_head_attention", {x, one_in(3) ? dense(x, 5) : x}, fields)
                        .outputs[0];
    return weighted("layer_norm", sum(x, dropped(y)), {{"epsilon", 0.05}});
  }

  static Json floats(const Shape& shape) { return {{"type", "f4"}, {"shape", shape}}; }
  static Json whole(const Shape& values) {
    return {{"type", "i8"}, {"shape", {values.size()}}, {"values", values}};
  }

  Value operation(const char* name, const Names& inputs, const std::vector<Json>& operands,
                  const Shape& output, const Json& attributes = Json::object()) {
    return add("operator", inputs,
               {{"operator", name},
                {"opset", 18},
                {"attributes", attributes},
                {"operands", operands},
                {"outputs", std::vector(1, output)}});
  }

  /// This is attention as PyTorch's exporter writes it, from one projection for all three parts.
  Value attention_operators(const Value& x) {
    const std::int64_t steps = builder_.shape(x)[0];
    const std::int64_t heads = between(1, 3);
    const std::int64_t width = between(1, 18);
    const Value all = dense(x, 3 * heads * width);
    const auto part = [&](std::int64_t index, const Shape& order, const Shape& shape) {
      const Value own =
          one_in(2) ? operation("Gather", {all}, {floats({steps, 3, heads, width}), whole({index})},
                                {steps, heads, width}, {{"axis", 1}})
                    : operation("Slice", {all},
                                {floats({steps, 3 * heads * width}), whole({index * heads * width}),
                                 whole({(index + 1) * heads * width}), whole({-1})},
                                {steps, heads * width});
      return operation("Transpose", {own}, {floats({steps, heads, width})}, shape,
                       {{"perm", order}});
    };
    const Shape by_head{heads, steps, width};
    const Shape turned{heads, width, steps};
    const Shape pairs{heads, steps, steps};
    const Value queries = part(0, {1, 0, 2}, by_head);
    const Value keys = part(1, {1, 2, 0}, turned);
    const Value values = part(2, {1, 0, 2}, by_head);
    Value y = operation("MatMul", {queries, keys}, {floats(by_head), floats(turned)}, pairs);
    const Json factor{{"type", "f4"}, {"shape", Shape()}, {"values", {0.7}}};
    if (!one_in(4)) y = operation(one_in(2) ? "Mul" : "Div", {y}, {floats(pairs), factor}, pairs);
    y = operation("Softmax", {y}, {floats(pairs)}, pairs, {{"axis", one_in(6) ? 1 : -1}});
    y = operation("MatMul", {dropped(y), values}, {floats(pairs), floats(by_head)}, by_head);
    return operation("Transpose", {y}, {floats(by_head)}, {steps, heads * width},
                     {{"perm", {1, 0, 2}}});
  }

  Value last_or_mean(const Value& x) {
    const Shape shape = builder_.shape(x);
    if (one_in(2)) return operation("Gather", {x}, {floats(shape), whole({-1})}, {shape[1]});
    const std::int64_t over = between(0, 1);
    return operation("ReduceMean", {x}, {floats(shape), whole({over})}, {shape[1 - over]});
  }

  Layout layout_;
  GraphBuilder builder_;
};

}  // namespace

RandomGraph random_graph(Random& random, std::int64_t outputs, const char* activation) {
  const std::size_t kind = random.below(7);
  GraphDice dice(random, kind == 0 ? Layout::channels_first : Layout::channels_last);
  const std::size_t ids = kind == 3 || kind == 4 ? 2 + random.below(9) : 0;
  Value features;
  if (kind < 3) {
    features = dice.images();
  } else {
    features = kind < 6 ? dice.sequences(ids) : dice.table();
  }
  const NewLayer head{Layer{"head", "dense", {features}, {{"units", outputs}}},
                      {{"function", activation}}};
  Graph graph = dice.builder().finish(dice.builder().add(head).outputs[0]);
  if (dice.one_in(3)) {
    for (Layer& layer : graph.layers) {
      if (dice.one_in(4)) layer.activity = {{.l1 = 2e-4, .l2 = 5e-4}, dice.one_in(3)};
    }
  }
  return {graph, ids};
}

}  // namespace deepassay::engine
