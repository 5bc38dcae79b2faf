// Functions on tensors in a functional model, such as `x + y`, become operator layers.
#include <limits>

#include "core/registry.hpp"
#include "engine/operators.hpp"
#include "importers/keras/keras.hpp"
#include "importers/keras/translation.hpp"
#include "importers/operator_layer.hpp"

namespace deepassay {
namespace keras {
namespace {

NewOperand constant(Array values) { return {.constant = std::move(values)}; }
NewOperand number(float value) { return constant(Array({}, std::vector{value})); }
NewOperand integers(const Shape& values) { return constant(Array({std::ssize(values)}, values)); }

void append_numbers(const Json& value, std::vector<float>& numbers) {
  if (value.is_boolean()) numbers.push_back(value == true ? 1 : 0);
  if (value.is_number()) numbers.push_back(value.get<float>());
  if (!value.is_array()) return;
  for (const Json& item : value) append_numbers(item, numbers);
}

Array array_of(const Json& nested) {
  Shape shape;
  for (const Json* level = &nested; level->is_array(); level = &level->at(0))
    shape.push_back(std::ssize(*level));
  check_size(shape, max_layer_values, "constant");
  std::vector<float> numbers;
  append_numbers(nested, numbers);
  if (numbers.size() != element_count(shape))
    throw InputError("an operand is not an array of numbers");
  return {shape, std::move(numbers)};
}

class OperationCall {
 public:
  OperationCall(const Call& call, Translation& translation)
      : call_(call), translation_(translation), options_(call.config) {
    options_.update(call.keywords);
  }

  /// Returns a positional argument. Keras 2 saves all but the first under their names.
  const Json& argument(std::size_t index, std::initializer_list<const char*> names = {}) const {
    for (const char* name : names) {
      if (call_.keywords.contains(name)) return call_.keywords.at(name);
    }
    return call_.arguments.at(index);
  }

  Json option(std::initializer_list<const char*> names, const Json& fallback = nullptr) const {
    for (const char* name : names) {
      if (!options_.value(name, Json()).is_null()) return plain_value(options_.at(name));
    }
    return fallback;
  }

  /// A tensor is seen as a batch of one.
  NewOperand operand(const Json& value) const {
    const Names tensors = tensors_in(value);
    return tensors.empty() ? constant(array_of(plain_value(value))) : seen(tensors[0]);
  }

  NewOperand first() const { return operand(argument(0)); }
  NewOperand second() const { return operand(argument(1, {"y", "x2", "b", "bias"})); }

  /// Returns the axes that the call names, none of which may be the batch axis.
  Shape axes(std::size_t rank, const Json& fallback = nullptr) const {
    const Json given = option({"axis"}, fallback);
    Shape all;
    for (const Json& axis : given) {
      const std::int64_t index = axis.is_number_integer() ? axis.get<std::int64_t>() : 0;
      all.push_back(index < 0 ? index + static_cast<std::int64_t>(rank) : index);
    }
    if (all.empty() || std::ranges::min(all) < 1) refuse_batch();
    return all;
  }

  NewOperand apply(const std::string& name, const std::vector<NewOperand>& operands,
                   const Json& attributes = Json::object()) const {
    const OperatorCall call{name, 18, attributes};
    std::vector<std::optional<Array>> samples;
    samples.reserve(operands.size());
    for (const NewOperand& given : operands) {
      samples.emplace_back(given.constant.value_or(
          Array(given.shape, std::vector<float>(element_count(given.shape), 1))));
    }
    const Array result = engine::run_operator(call, samples)[0];
    if (result.rows() != 1) refuse_batch();
    return seen(add_operator_layer(translation_.builder, translation_.weights, call_.name(), call,
                                   operands, {result.row_shape()})[0]);
  }

  [[noreturn]] static void refuse_batch() {
    throw InputError("it works across the batch, which is not supported");
  }

 private:
  NewOperand seen(const std::string& value) const {
    Shape shape = translation_.builder.shape(value);
    shape.insert(shape.begin(), 1);
    return {value, shape};
  }

  const Call& call_;
  Translation& translation_;
  Json options_;
};

using In = const OperationCall&;

NewOperand reduce(In op, const char* name, const NewOperand& x) {
  return op.apply(name, {x, integers(op.axes(x.shape.size()))},
                  {{"keepdims", op.option({"keepdims"}, false) == true ? 1 : 0}});
}

NewOperand join(In op, bool stacks) {
  std::vector<NewOperand> parts;
  Shape axis;
  for (const Json& item : op.argument(0)) {
    const NewOperand part = op.operand(item);
    if (axis.empty()) axis = op.axes(part.shape.size() + (stacks ? 1 : 0));
    parts.push_back(stacks ? op.apply("Unsqueeze", {part, integers(axis)}) : part);
  }
  return op.apply("Concat", parts, {{"axis", axis}});
}

Shape whole_numbers(const Json& list) {
  Shape numbers;
  for (const Json& item : list) {
    if (!item.is_number_integer() && !item.is_null()) throw InputError("its shape must be fixed");
    numbers.push_back(item.is_null() ? -1 : item.get<std::int64_t>());
  }
  if (numbers.empty()) throw InputError("its shape must be fixed");
  return numbers;
}

NewOperand reshape(In op, const char* name) {
  Shape shape = whole_numbers(op.option({"shape", "newshape"}));
  shape[0] = 1;
  return op.apply(name, {op.first(), integers(shape)});
}

NewOperand transpose(In op) {
  const Shape order = whole_numbers(op.option({"perm", "axes"}));
  if (order[0] != 0) OperationCall::refuse_batch();
  return op.apply("Transpose", {op.first()}, {{"perm", order}});
}

NewOperand cast(In op) {
  const std::string type = op.option({"dtype"}, "float32");
  if (type.find("float") != std::string::npos) return op.first();
  return op.apply("Cast", {op.first()}, {{"to", type == "bool" ? 9 : 7}});
}

NewOperand slice_axis(In op, const NewOperand& x, std::int64_t axis, const Json& range) {
  constexpr std::int64_t far = std::numeric_limits<std::int32_t>::max();
  const auto part = [&](const char* key, std::int64_t fallback) {
    return range.at(key).is_null() ? fallback : whole_numbers(range.at(key))[0];
  };
  const std::int64_t step = part("step", 1);
  const std::int64_t start = part("start", step > 0 ? 0 : -1);
  const std::int64_t stop = part("stop", step > 0 ? far : -far);
  if (start == 0 && stop == far && step == 1) return x;
  if (axis == 0) OperationCall::refuse_batch();
  return op.apply("Slice",
                  {x, integers({start}), integers({stop}), integers({axis}), integers({step})});
}

/// Translates Python's x[...], with numbers, slices, None and an ellipsis.
NewOperand get_item(In op) {
  const Json& given = op.argument(1, {"slice_spec"});
  const Json keys = given.is_array() ? given : Json::array({given});
  NewOperand x = op.first();
  std::int64_t axis = 0;
  for (auto key = keys.begin(); key != keys.end(); ++key) {
    if (key->is_object() && key->value("class_name", Json()) == "__ellipsis__") {
      axis = std::ssize(x.shape) -
             std::count_if(key + 1, keys.end(), [](const Json& later) { return !later.is_null(); });
    } else if (key->is_object()) {
      x = slice_axis(op, x, axis++, key->value("config", *key));
    } else if (axis < 1) {
      OperationCall::refuse_batch();
    } else if (key->is_null()) {
      x = op.apply("Unsqueeze", {x, integers({axis++})});
    } else {
      x = op.apply("Gather", {x, constant(Array({}, Shape{whole_numbers(*key)[0]}))},
                   {{"axis", axis}});
    }
  }
  return x;
}

struct Function {
  std::string_view name;
  /// `same_as` names an equivalent ONNX operator of one or two operands; else `translate` is used.
  std::string_view same_as;
  std::size_t operands = 0;
  NewOperand (*translate)(In) = nullptr;
};

NewOperand filled_like(In op, float value) {
  const NewOperand zeros = op.apply("Less", {op.first(), op.first()});
  return value == 0 ? zeros : op.apply("Add", {zeros, number(value)});
}

NewOperand change_rank(In op, const char* name, std::size_t added) {
  return op.apply(name, {op.first(), integers(op.axes(op.first().shape.size() + added))});
}

NewOperand add_bias(In op) {
  if (op.option({"data_format"}, "NHWC") != "NHWC") throw InputError("its channels must come last");
  return op.apply("Add", {op.first(), op.second()});
}

std::vector<Function> renamed_functions() {
  return {{"add", "Add", 2},         {"subtract", "Sub", 2},    {"multiply", "Mul", 2},
          {"divide", "Div", 2},      {"true_divide", "Div", 2}, {"truediv", "Div", 2},
          {"power", "Pow", 2},       {"pow", "Pow", 2},         {"maximum", "Max", 2},
          {"minimum", "Min", 2},     {"equal", "Equal", 2},     {"greater", "Greater", 2},
          {"less", "Less", 2},       {"logical_and", "And", 2}, {"logical_or", "Or", 2},
          {"logical_not", "Not", 1}, {"abs", "Abs", 1},         {"absolute", "Abs", 1},
          {"negative", "Neg", 1},    {"exp", "Exp", 1},         {"log", "Log", 1},
          {"sqrt", "Sqrt", 1},       {"relu", "Relu", 1},       {"tanh", "Tanh", 1},
          {"sigmoid", "Sigmoid", 1}};
}

const std::vector<Function>& functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> list = renamed_functions();
    const auto add = [&](std::initializer_list<const char*> names, NewOperand (*translate)(In)) {
      for (const char* name : names) list.push_back({name, "", 0, translate});
    };
    add({"not_equal", "ne"},
        [](In op) { return op.apply("Not", {op.apply("Equal", {op.first(), op.second()})}); });
    add({"square"}, [](In op) { return op.apply("Mul", {op.first(), op.first()}); });
    add({"bias_add"}, add_bias);
    add({"cast", "convert_to_tensor"}, cast);
    add({"zeros_like"}, [](In op) { return filled_like(op, 0); });
    add({"ones_like"}, [](In op) { return filled_like(op, 1); });
    add({"mean", "reduce_mean"}, [](In op) { return reduce(op, "ReduceMean", op.first()); });
    add({"sum", "reduce_sum"}, [](In op) { return reduce(op, "ReduceSum", op.first()); });
    add({"max", "reduce_max"}, [](In op) { return reduce(op, "ReduceMax", op.first()); });
    add({"any"},
        [](In op) { return reduce(op, "ReduceMax", op.apply("Cast", {op.first()}, {{"to", 9}})); });
    add({"expand_dims"}, [](In op) { return change_rank(op, "Unsqueeze", 1); });
    add({"squeeze"}, [](In op) { return change_rank(op, "Squeeze", 0); });
    add({"concat", "concatenate"}, [](In op) { return join(op, false); });
    add({"stack"}, [](In op) { return join(op, true); });
    add({"reshape"}, [](In op) { return reshape(op, "Reshape"); });
    add({"broadcast_to"}, [](In op) { return reshape(op, "Expand"); });
    add({"transpose"}, transpose);
    add({"get_item"}, get_item);
    return list;
  }();
  return all;
}

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find_if(
      functions(), [&](const Function& known) { return same_name(known.name, name); });
  return found == functions().end() ? nullptr : &*found;
}

}  // namespace

bool is_operation(const Call& call) {
  // Keras 3's .h5 files do not name modules, but only layers say whether they are trainable.
  return call.class_name.ends_with("OpLambda") || call.module.starts_with("keras.src.ops") ||
         (call.module.empty() && !call.config.contains("trainable") &&
          find_function(call.class_name) != nullptr);
}

Names add_operation(const Call& call, Translation& translation) {
  const std::string full = call.config.value("function", call.class_name);
  const Function* function = find_function(full.substr(full.rfind('.') + 1));
  if (function == nullptr) {
    throw InputError(
        "the function {} is not supported; use layers instead, or export the model to ONNX",
        quote(full));
  }
  const OperationCall op(call, translation);
  std::vector<NewOperand> operands;
  if (function->operands > 0) operands.push_back(op.first());
  if (function->operands > 1) operands.push_back(op.second());
  const NewOperand result = operands.empty() ? function->translate(op)
                                             : op.apply(std::string(function->same_as), operands);
  if (result.input.empty()) throw InputError("it works on no tensor");
  return {result.input};
}

}  // namespace keras

Names keras_operations() {
  Names names = names_of(keras::functions());
  std::ranges::sort(names);
  return names;
}

}  // namespace deepassay
