#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

bool may_have_bias(const Layer& layer) {
  return has_kernel(layer) && layer.fields.contains("use_bias");
}
bool has_bias(const Layer& layer) { return may_have_bias(layer) && layer.get<bool>("use_bias"); }

MutantChange change_initializer(const OperatorChoice& choice) {
  const std::string field = kernel_field(*choice.layer, "initializer");
  return set_field(
      choice, field, {{"name", choice.word()}},
      fmt::format("the weights of layer {} start from {} instead of {}", quote(choice.layer->owner),
                  choice.word(), value_text(choice.layer->fields.at(field).at("name"))));
}

MutantChange toggle_bias(const OperatorChoice& choice) {
  const bool had_bias = has_bias(*choice.layer);
  return set_field(choice, "use_bias", !had_bias,
                   fmt::format("layer {} {} bias", quote(choice.layer->owner),
                               had_bias ? "loses its" : "gains a"));
}

}  // namespace

std::vector<Operator> weight_operators() {
  return {
      {.name = "change_weights_initialisation",
       .code = "WCI",
       .meaning = "Sets a kernel's initialiser",
       .change = change_initializer,
       .read_value = [](const Setting& setting) -> OperatorValue {
         return read_term(setting, initializer_terms(), "initializer");
       },
       .grid =
           [](const OperatorContext&) {
             return ValueGrid{names_as_values(initializer_terms(), deepcrime_initializers),
                              {"random_uniform", "zeros", "he_normal"},
                              2};
           },
       .hits = [](const Layer& layer) { return has_kernel(layer) && !layer.pretrained; },
       .layer_kind = "a layer with a kernel that starts afresh"},
      {.name = "add_bias",
       .code = "WAB",
       .meaning = "Gives a bias to a layer without one",
       .change = toggle_bias,
       .hits = [](const Layer& layer) { return may_have_bias(layer) && !has_bias(layer); },
       .layer_kind = "a layer without a bias"},
      {.name = "remove_bias",
       .code = "WRB",
       .meaning = "Removes a layer's bias",
       .change = toggle_bias,
       .hits = has_bias,
       .layer_kind = "a layer with a bias"},
  };
}

}  // namespace deepassay::mutation
