#include "methods/mutation/operators/values.hpp"

#include <algorithm>

#include "training/edits/neurons.hpp"

namespace deepassay::mutation {

OperatorValue read_count(const Setting& setting) { return setting.integer(1); }

OperatorValue read_percent(const Setting& setting) {
  if (setting.number() < 0 || setting.number() > 100) {
    setting.fail("a percentage is from 0 to 100, not {}", setting.text());
  }
  return number_value(setting.number());
}

OperatorValue read_fraction(const Setting& setting) {
  if (setting.positive() > 1)
    setting.fail("expected a fraction of at most 1, not {}; 0.05 is 5%", setting.text());
  return number_value(setting.number());
}

// The margin keeps 0.29 of 100 from becoming 28.
std::size_t fraction_of(std::size_t total, double fraction) {
  return static_cast<std::size_t>(static_cast<double>(total) * fraction * (1 + 1e-12));
}

Names value_parts(std::string_view value) {
  Names parts(1);
  for (const char letter : value) {
    if (letter == '_') {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::size_t weight_count(const Graph& graph, const Names& layers, std::optional<std::size_t> gate) {
  std::size_t count = 0;
  for (const WeightBlock& block : kernel_blocks(graph, layers, gate)) count += block.size();
  return count;
}

std::vector<OperatorValue> names_as_values(const std::vector<Term>& terms, std::size_t count) {
  std::vector<OperatorValue> values;
  values.reserve(count);
  for (const Term& term : std::span(terms).first(count)) values.emplace_back(term.name);
  return values;
}

ValueGrid countdown_grid(std::int64_t own) {
  // Each value costs a whole set of trainings, so the grid is no longer than the learning rate's.
  constexpr std::int64_t most_values = 10;
  const std::int64_t step = std::max<std::int64_t>(1, own / most_values);
  ValueGrid grid{.full = {}, .modest = {}};
  for (std::int64_t value = 1; value < own && std::ssize(grid.full) < most_values; value += step) {
    grid.full.insert(grid.full.begin(), value);
  }
  if (grid.full.size() > 2) grid.modest.push_back(grid.full[(grid.full.size() - 1) / 2]);
  grid.modest.emplace_back(1);
  return grid;
}

std::string kernel_field(const Layer& layer, std::string_view ending) {
  for (const char* stem : {"kernel", "embeddings", "pointwise", "depthwise"}) {
    const std::string field = fmt::format("{}_{}", stem, ending);
    if (layer.fields.contains(field)) return field;
  }
  return "";
}

bool has_kernel(const Layer& layer) {
  return !layer.frozen && !kernel_field(layer, "initializer").empty();
}

MutantChange set_field(const OperatorChoice& choice, const std::string& field, Json value,
                       std::string description) {
  return {{SetLayerField{choice.layer->name, field, std::move(value)}}, std::move(description)};
}

}  // namespace deepassay::mutation
