#include "training/trials/table_change.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "data/view.hpp"
#include "stats/describe.hpp"

namespace deepassay {
namespace {

std::vector<std::size_t> shuffled(std::size_t count, std::size_t number) {
  std::vector<std::size_t> order = index_range(0, count);
  Random(Stream(number).child("order")).shuffle(order);
  return order;
}

/// No feature keeps its place, so that a column which is mistaken for the label is always replaced.
void permute_features(DataTable& table) {
  const std::vector<std::size_t> cycle = shuffled(table.sample_size(), 0);
  std::vector<std::size_t> order(cycle.size());
  for (std::size_t i = 0; i < cycle.size(); ++i) order[cycle[i]] = cycle[(i + 1) % cycle.size()];
  reorder_elements(table, order);
}

/// The classes still first appear in the same order, because a script may number them by it.
void shuffle_rows(DataTable& table) {
  const std::vector<std::size_t> firsts = first_appearances(table);
  std::vector<std::size_t> order = firsts;
  for (const std::size_t row : shuffled(table.y.rows(), table.index)) {
    if (!std::ranges::binary_search(firsts, row)) order.push_back(row);
  }
  table.x = table.x.select(order);
  table.y = table.y.select(order);
}

void change_test_sample(const TableChange& change, std::span<double> sample, std::size_t row) {
  if (change.kind == TableChange::Kind::standardize_test) {
    const double mean = stats::mean(sample);
    const double deviation = stats::population_deviation(sample);
    for (double& value : sample) value = (value - mean) / deviation;
    return;
  }
  const double factor = change.factors.at(row % change.factors.size());
  for (double& value : sample) {
    value = change.kind == TableChange::Kind::scale_test
                ? value * factor
                : (std::floor(value / 3) * factor) + change.offset;
  }
}

}  // namespace

void TableChange::apply(DataTable& table) const {
  switch (kind) {
    case Kind::none:
      return;
    case Kind::alter_labels:
      for (const RowRange& range : ranges) {
        if (range.table == table.index) alter_labels(table, range.first, range.end);
      }
      return;
    case Kind::reorder_elements:
      reorder_elements(table, order);
      return;
    case Kind::permute_features:
      permute_features(table);
      return;
    case Kind::shuffle_training_rows:
      if (!table.is_test) shuffle_rows(table);
      return;
    case Kind::shift:
      rewrite_samples(table, DType::f64, [&](std::span<double> sample, std::size_t) {
        for (double& value : sample) value += offset;
      });
      return;
    case Kind::standardize_test:
    case Kind::scale_test:
    case Kind::scale_test_thirds:
      if (!table.is_test) return;
      rewrite_samples(table, kind == Kind::scale_test_thirds ? table.x.dtype() : DType::f32,
                      [&](std::span<double> sample, std::size_t row) {
                        if (reaches_floor(sample, floor)) change_test_sample(*this, sample, row);
                      });
  }
}

bool reaches_floor(std::span<const double> sample, double floor) {
  return stats::population_deviation(sample) >= floor / std::sqrt(sample.size());
}

}  // namespace deepassay
