#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

std::string penalty_field(const Layer& layer) { return kernel_field(layer, "regularizer"); }

Penalty penalty_of(const Layer& layer) { return layer.get<Penalty>(penalty_field(layer).c_str()); }

bool is_penalised(const Layer& layer) { return has_kernel(layer) && penalty_of(layer).any(); }

std::string kind_of(const Penalty& penalty) {
  if (penalty.l1 > 0 && penalty.l2 > 0) return "l1_l2";
  return penalty.l1 > 0 ? "l1" : "l2";
}

MutantChange add_penalty(const OperatorChoice& choice) {
  return set_field(choice, penalty_field(*choice.layer), named_penalty(choice.word()),
                   fmt::format("layer {} gains an {} weight penalty", quote(choice.layer->owner),
                               choice.word()));
}

MutantChange swap_penalty(const OperatorChoice& choice) {
  const std::string own = kind_of(penalty_of(*choice.layer));
  Names others;
  for (const Term& term : regularizer_terms()) {
    if (term.name != own) others.emplace_back(term.name);
  }
  Random random(
      Stream(choice.context.subject.seed).child("other penalty").child(choice.layer->owner));
  const std::string& other = others[random.below(others.size())];
  return set_field(choice, penalty_field(*choice.layer), named_penalty(other),
                   fmt::format("layer {} has an {} weight penalty instead of {}",
                               quote(choice.layer->owner), other, own));
}

MutantChange remove_penalty(const OperatorChoice& choice) {
  return set_field(choice, penalty_field(*choice.layer), Penalty{},
                   fmt::format("layer {} loses its weight penalty", quote(choice.layer->owner)));
}

MutantChange change_dropout_rate(const OperatorChoice& choice) {
  return set_field(
      choice, "rate", choice.number(),
      fmt::format("the rate of layer {} is {} instead of {}", quote(choice.layer->owner),
                  choice.number(), choice.layer->get<double>("rate")));
}

const EarlyStopping& stopping_of(const OperatorContext& context) {
  return context.subject.recipe.early_stopping;
}

MutantChange change_patience(const OperatorChoice& choice) {
  return {{SetRecipeField{"/early_stopping/patience", choice.value}},
          fmt::format("early stopping waits {} instead of {}",
                      count_of(choice.value.get<std::size_t>(), "epoch"),
                      stopping_of(choice.context).patience)};
}

}  // namespace

std::vector<Operator> regularisation_operators() {
  return {
      {.name = "add_weights_regularisation",
       .code = "RAW",
       .meaning = "Penalises a kernel that has no penalty",
       .change = add_penalty,
       .read_value = [](const Setting& setting) -> OperatorValue {
         return read_term(setting, regularizer_terms(), "regularizer");
       },
       .grid =
           [](const OperatorContext&) {
             return ValueGrid{names_as_values(regularizer_terms(), regularizer_terms().size()),
                              {"l2"}};
           },
       .hits = [](const Layer& layer) { return has_kernel(layer) && !is_penalised(layer); },
       .layer_kind = "a layer without a weight penalty"},
      {.name = "change_weights_regularisation",
       .code = "RCW",
       .meaning = "Swaps a kernel's penalty for another kind, drawn once from the seed",
       .change = swap_penalty,
       .hits = is_penalised,
       .layer_kind = "a layer with a weight penalty"},
      {.name = "remove_weights_regularisation",
       .code = "RRW",
       .meaning = "Removes a kernel's penalty",
       .change = remove_penalty,
       .hits = is_penalised,
       .layer_kind = "a layer with a weight penalty"},
      {.name = "change_dropout_rate",
       .code = "RCD",
       .meaning = "Sets a dropout rate",
       .change = change_dropout_rate,
       .read_value = [](const Setting& setting) { return number_value(setting.fraction()); },
       .grid =
           [](const OperatorContext&) {
             return ValueGrid{{0.125, 0.25, 0.75}, {0.125, 0.75, 0.25}, 2};
           },
       .hits =
           [](const Layer& layer) {
             return layer.fields.contains("rate") && !layer.inference_only;
           },
       .layer_kind = "a dropout layer"},
      {.name = "change_earlystopping_patience",
       .code = "RCP",
       .meaning = "Sets the patience of early stopping",
       .change = change_patience,
       .read_value = read_count,
       .grid =
           [](const OperatorContext& context) {
             return countdown_grid(stopping_of(context).patience);
           },
       .range =
           [](const OperatorContext& context) {
             return SearchRange{static_cast<double>(stopping_of(context).patience), 1, 1, 0, true};
           },
       .obstacle = [](const OperatorContext& context) -> std::string {
         return stopping_of(context).enabled() ? "" : "training has no early stopping";
       }},
  };
}

}  // namespace deepassay::mutation
