#include <algorithm>
#include <cmath>

#include "methods/mutation/operators/families.hpp"
#include "methods/mutation/operators/values.hpp"

namespace deepassay::mutation {
namespace {

const Recipe& recipe_of(const OperatorContext& context) { return context.subject.recipe; }

MutantChange change_batch_size(const OperatorChoice& choice) {
  return {{SetRecipeField{"/batch_size", choice.value}},
          fmt::format("the batch size is {} instead of {}", choice.number(),
                      recipe_of(choice.context).batch_size)};
}

MutantChange change_learning_rate(const OperatorChoice& choice) {
  return {{SetRecipeField{"/optimizer/learning_rate", choice.number()}},
          fmt::format("the learning rate is {} instead of {}", choice.number(),
                      recipe_of(choice.context).optimizer.learning_rate)};
}

/// Scales the published grid, which is for a learning rate of 1, to the subject's learning rate.
ValueGrid learning_rate_grid(const OperatorContext& context) {
  const auto scaled = [&](std::initializer_list<double> factors) {
    std::vector<OperatorValue> rates;
    for (const double factor : factors) {
      const double rate = recipe_of(context).optimizer.learning_rate * factor;
      rates.push_back(number_value(std::stod(fmt::format("{:.10g}", rate))));
    }
    return rates;
  };
  return {scaled({0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.01, 0.005, 0.001}),
          scaled({0.5, 0.1, 0.01})};
}

SearchRange learning_rate_range(const OperatorContext& context) {
  const double own = recipe_of(context).optimizer.learning_rate;
  const auto extreme = learning_rate_grid(context).full.back().get<double>();
  return {own, extreme, own / 100,
          std::max(0, static_cast<int>(std::ceil(-std::log10(extreme) - 1e-9)))};
}

MutantChange change_epochs(const OperatorChoice& choice) {
  return {{SetRecipeField{"/epochs", choice.value}},
          fmt::format("training runs for {} instead of {}",
                      count_of(choice.value.get<std::size_t>(), "epoch"),
                      recipe_of(choice.context).epochs)};
}

SearchRange epochs_range(const OperatorContext& context) {
  const auto own = static_cast<double>(recipe_of(context).epochs);
  return {own, 1, std::max(1.0, std::floor(own / 10)), 0, true};
}

MutantChange disable_batching(const OperatorChoice& choice) {
  return {{SetRecipeField{"/batch_size", choice.context.rows.size()}},
          "the whole training set is one batch"};
}

}  // namespace

std::vector<Operator> hyperparameter_operators() {
  return {
      {.name = "change_batch_size",
       .code = "HBS",
       .meaning = "Sets the batch size",
       .change = change_batch_size,
       .read_value = read_count,
       .grid =
           [](const OperatorContext&) { return ValueGrid{{32, 64, 256, 512}, {32, 256, 64}, 2}; },
       .gives_way = true},
      {.name = "change_learning_rate",
       .code = "HLR",
       .meaning = "Sets the learning rate",
       .change = change_learning_rate,
       .read_value = [](const Setting& setting) { return number_value(setting.positive()); },
       .grid = learning_rate_grid,
       .range = learning_rate_range,
       .obstacle = [](const OperatorContext& context) -> std::string {
         return recipe_of(context).optimizer.learning_rate > 0 ? "" : "the learning rate is 0";
       }},
      {.name = "change_epochs",
       .code = "HNE",
       .meaning = "Sets the number of epochs",
       .change = change_epochs,
       .read_value = read_count,
       .grid =
           [](const OperatorContext& context) { return countdown_grid(recipe_of(context).epochs); },
       .range = epochs_range,
       .one_stream = true},
      {"disable_batching", "HDB", "Trains on the whole set as one batch", disable_batching},
  };
}

}  // namespace deepassay::mutation
