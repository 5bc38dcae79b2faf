#include "training/trials/sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "data/view.hpp"

namespace deepassay {
namespace {

bool share_memory(const Array& one, const Array& other) {
  if (one.source() != nullptr || other.source() != nullptr) return one.source() == other.source();
  return one.bytes().data() == other.bytes().data();
}

}  // namespace

std::vector<DataTable> tables_of(const Subject& subject) {
  std::vector<DataTable> tables;
  for (const auto& [name, data] : subject.sets) {
    const Input& input = data->inputs()[0];
    const Shape shape{static_cast<std::int64_t>(data->rows()),
                      static_cast<std::int64_t>(data->target_width())};
    tables.push_back({fmt::format("the set '{}'", name), tables.size() == Subject::test_index,
                      stored_rows(input), Array(shape, data->targets()), tables.size()});
  }
  return tables;
}

Subject with_tables(Subject subject, const std::vector<DataTable>& tables,
                    const std::vector<DataTable>& changed) {
  for (const DataTable& table : changed) {
    const bool keeps_inputs = share_memory(table.x, tables[table.index].x);
    if (keeps_inputs && share_memory(table.y, tables[table.index].y)) continue;
    std::shared_ptr<const Dataset>& data = subject.sets[table.index].data;
    std::vector<Input> inputs = data->inputs();
    if (!keeps_inputs) {
      inputs[0].values = table.x;
      inputs[0].picked.clear();
    }
    data = std::make_shared<Dataset>(std::move(inputs), table.y.to_floats());
  }
  return subject;
}

std::shared_ptr<const Dataset> with_samples(const Dataset& data, std::vector<float> samples) {
  std::vector<Input> inputs = data.inputs();
  Shape shape = inputs[0].values.shape();
  shape[0] = static_cast<std::int64_t>(data.rows());
  inputs[0].values = Array(shape, std::move(samples));
  inputs[0].picked.clear();
  return std::make_shared<Dataset>(std::move(inputs), data.targets());
}

std::vector<std::size_t> drawn_rows(const Dataset& data, std::size_t count) {
  return Random(Stream(0).child("rows"))
      .sample(index_range(0, data.rows()), std::min(count, data.rows()));
}

std::vector<std::size_t> spread_rows(const Dataset& data, const Task& task, std::size_t count) {
  const std::size_t stride = std::max<std::size_t>(1, data.rows() / count);
  std::set<float> classes;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const bool is_new = task.is_classification() && classes.insert(data.targets()[row]).second;
    if (is_new || row % stride == 0) rows.push_back(row);
  }
  return rows;
}

InputMoments input_moments(const Dataset& data) {
  const ColumnSummary columns = summarize_columns(data.inputs()[0]);
  const auto count = static_cast<double>(columns.mean.size());
  double variance = 0;
  double squared_mean = 0;
  for (std::size_t i = 0; i < columns.mean.size(); ++i) {
    variance += columns.deviation[i] * columns.deviation[i] / count;
    squared_mean += columns.mean[i] * columns.mean[i] / count;
  }
  return {variance, variance + squared_mean};
}

}  // namespace deepassay
