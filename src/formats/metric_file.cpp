#include "formats/metric_file.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "formats/bytes.hpp"
#include "formats/data_file.hpp"
#include "formats/json_file.hpp"
#include "formats/metric_table.hpp"
#include "formats/npy.hpp"

namespace deepassay {
namespace {

/// This leaves 1,000 bytes for each of `max_values` rows, so a larger file is likely a mistake.
constexpr std::size_t max_text_bytes = 50'000'000;
/// Resampling indexes the instances of a pool with 16 bits.
constexpr std::size_t max_values = 50'000;

double element_of(const Array& array, std::size_t index) {
  return visit_dtype(array.dtype(), [&]<class T>(T value) {
    std::memcpy(&value, &array.bytes()[index * sizeof(T)], sizeof(T));
    return static_cast<double>(value);
  });
}

std::vector<std::vector<double>> input_scores(const Array& table) {
  constexpr std::size_t width = 4;
  if (table.shape().size() != 2 || std::cmp_not_equal(table.shape()[1], width) || table.empty()) {
    throw InputError("its shape is {}, not rows of instance, input, loss and metric",
                     to_text(table.shape()));
  }
  std::vector<std::vector<double>> scores;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double input = element_of(table, (row * width) + 1);
    if (input == 0) scores.emplace_back();
    if (scores.empty() || element_of(table, row * width) != static_cast<double>(scores.size()) ||
        input != static_cast<double>(scores.back().size())) {
      throw InputError("row {} is out of order; instances count from 1, and their inputs from 0",
                       row);
    }
    scores.back().push_back(element_of(table, (row * width) + 3));
  }
  const auto is_short = [&](const auto& instance) { return instance.size() != scores[0].size(); };
  if (std::ranges::any_of(scores, is_short))
    throw InputError("its instances have different numbers of inputs; it may be cut short");
  return scores;
}

std::vector<double> array_values(const Array& array) {
  const Shape& shape = array.shape();
  std::vector<double> values;
  if (std::ranges::count_if(shape, [](std::int64_t length) { return length > 1; }) <= 1) {
    for (std::size_t i = 0; i < std::min(array.size(), max_values + 1); ++i)
      values.push_back(element_of(array, i));
  } else if (shape.size() == 2 && shape[1] == 4 && element_of(array, 0) == 1) {
    for (const std::vector<double>& inputs : input_scores(array))
      values.push_back(std::reduce(inputs.begin(), inputs.end()) /
                       static_cast<double>(inputs.size()));
  } else {
    throw InputError("its shape is {}; save one value for each instance", to_text(shape));
  }
  return values;
}

MetricFile result_values(std::string_view text, const std::string& field) {
  const Json result = parse_json(text);
  return expecting("a result of 'deepassay train' or 'evaluate', or a plain list", [&] {
    std::vector<double> values;
    for (const Json& instance : result.at("instances")) {
      if (instance.at(field).is_null()) throw InputError("instance {} crashed", values.size());
      values.push_back(number_from(instance.at(field)));
    }
    const bool lower = result.value("subject", result).value("lower_is_better", false);
    return MetricFile{values, field, lower || field == "loss"};
  });
}

MetricFile values_in(const DataFile& file, const std::optional<std::string>& column) {
  if (file.format == DataFile::Format::npy) {
    if (column) throw InputError("an npy file has no columns to choose; leave out --column");
    return {array_values(parse_npy(file.content))};
  }
  if (file.format != DataFile::Format::csv && file.format != DataFile::Format::json)
    throw InputError("it is neither text nor an npy file; save one value for each instance");
  if (file.content.view().size() > max_text_bytes)
    throw InputError("it is larger than the limit of {}", format_bytes(max_text_bytes));
  const std::string text = decode_text(file.content.view());
  return trim(text).starts_with('{') ? result_values(text, column.value_or("metric"))
                                     : parse_metric_table(text, column);
}

}  // namespace

MetricFile read_metric_file(const Path& path, const std::optional<std::string>& column) {
  const DataFile file = DataFile::open(path);
  return naming_errors(path.string(), [&] {
    MetricFile read = values_in(file, column);
    const std::vector<double>& values = read.values;
    if (values.size() > max_values)
      throw InputError("it has more than the limit of {} values", max_values);
    // The squares of larger values would overflow.
    if (std::ranges::any_of(values,
                            [](double x) { return std::isfinite(x) && std::abs(x) > 1e100; }))
      throw InputError("a value is beyond the limit of 1e100; write inf if that instance diverged");
    return read;
  });
}

std::vector<std::vector<double>> read_input_scores(const Path& path) {
  const Bytes content = read_unpacked(path);
  return naming_errors(path.string(), [&] { return input_scores(parse_npy(content)); });
}

}  // namespace deepassay
