#include "mutation/operators/values.hpp"

#include <algorithm>

namespace deepassay::mutation {

Json read_count(const Setting& setting) { return setting.integer(1); }

std::vector<Json> names_as_values(const std::vector<Term>& terms) {
  std::vector<Json> values;
  values.reserve(terms.size());
  for (const Term& term : terms) values.emplace_back(term.name);
  return values;
}

Grid countdown_grid(std::int64_t own) {
  constexpr std::int64_t most_values = 10;
  const std::int64_t step = std::max<std::int64_t>(1, own / most_values);
  Grid grid{.full = {}, .modest = {}};
  for (std::int64_t value = 1; value < own && std::ssize(grid.full) < most_values; value += step) {
    grid.full.insert(grid.full.begin(), value);
  }
  if (grid.full.size() > 2) grid.modest.push_back(grid.full[(grid.full.size() - 1) / 2]);
  grid.modest.emplace_back(1);
  return grid;
}

bool has_kernel(const Layer& layer) { return layer.fields.contains("kernel_initializer"); }

Change set_field(const Choice& choice, const char* field, Json value, std::string description) {
  return {{SetLayerField{choice.layer->name, field, std::move(value)}}, std::move(description)};
}

}  // namespace deepassay::mutation
