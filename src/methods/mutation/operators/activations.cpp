#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

/// A recurrent layer has its activation inside.
const char* function_field(const Layer& layer) {
  return layer.type == "activation" ? "function" : "activation";
}

bool is_activation(const Layer& layer) { return layer.fields.contains(function_field(layer)); }

bool is_linear(const Layer& layer) {
  return is_activation(layer) && layer.fields.at(function_field(layer)) == "linear";
}

OperatorValue read_activation(const Setting& setting) {
  return read_term(setting, activation_terms(), "activation");
}

MutantChange replace_activation(const OperatorChoice& choice, const std::string& function) {
  const std::string layer = quote(choice.layer->owner);
  const auto own = choice.layer->get<std::string>(function_field(*choice.layer));
  std::string description = fmt::format("layer {} uses {} instead of {}", layer, function, own);
  if (own == "linear")
    description = fmt::format("layer {} gains the activation {}", layer, function);
  if (function == "linear")
    description = fmt::format("layer {} loses its activation, {}", layer, own);
  return set_field(choice, function_field(*choice.layer), function, description);
}

MutantChange set_activation(const OperatorChoice& choice) {
  return replace_activation(choice, choice.word());
}

}  // namespace

std::vector<Operator> activation_operators() {
  return {
      {.name = "change_activation_function",
       .code = "ACH",
       .meaning = "Replaces a layer's activation",
       .change = set_activation,
       .read_value = read_activation,
       .grid =
           [](const OperatorContext&) {
             return ValueGrid{names_as_values(activation_terms(), deepcrime_activations),
                              {"tanh", "sigmoid", "elu", "softplus"},
                              2};
           },
       .hits = is_activation,
       .layer_kind = "a layer with an activation",
       .gives_way = true},
      {.name = "remove_activation_function",
       .code = "ARM",
       .meaning = "Makes a layer's activation linear",
       .change = [](const OperatorChoice& choice) { return replace_activation(choice, "linear"); },
       .hits = [](const Layer& layer) { return is_activation(layer) && !is_linear(layer); },
       .layer_kind = "a layer with a non-linear activation"},
      {.name = "add_activation_function",
       .code = "AAL",
       .meaning = "Gives a linear layer an activation",
       .change = set_activation,
       .read_value = read_activation,
       .grid =
           [](const OperatorContext&) {
             return ValueGrid{
                 names_as_values(activation_terms(), deepcrime_activations), {"relu", "tanh"}, 1};
           },
       .hits = is_linear,
       .layer_kind = "a layer with a linear activation"},
  };
}

}  // namespace deepassay::mutation
