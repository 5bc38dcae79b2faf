#include "training/trainers/program_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/npy.hpp"

namespace deepassay {
namespace {

std::string to_csv(const Array& array) {
  const std::vector<float> values = array.to_floats();
  const std::size_t width = values.size() / array.rows();
  std::string text;
  for (std::size_t first = 0; first < values.size(); first += width)
    text += fmt::format("{}\n", fmt::join(std::span(values).subspan(first, width), ","));
  return text;
}

template <class Make>
std::string write_once(const Path& stem, std::string_view part, bool as_csv, const Make& make) {
  const std::string path = fmt::format("{}.{}.{}", stem.string(), part, as_csv ? "csv" : "npy");
  if (!std::filesystem::exists(path))
    write_atomically(path, as_csv ? to_csv(make()) : to_npy(make()));
  return path;
}

Array samples_of(const DataView& data, std::size_t index) {
  const Input& input = data.data->inputs()[index];
  Shape shape = input.values.row_shape();
  for (const PreprocessStep& step : input.steps) {
    if (!step.to.empty()) shape = step.to;
  }
  shape.insert(shape.begin(), static_cast<std::int64_t>(data.size()));
  std::vector<float> values(data.size() * input.sample_size());
  data.gather(index, index_range(0, data.size()), values);
  return {shape, std::move(values)};
}

template <class Values>
Array as_integers(const Values& values) {
  std::vector<std::int64_t> integers;
  integers.reserve(values.size());
  for (const auto value : values) integers.push_back(static_cast<std::int64_t>(value));
  return {{std::ssize(values)}, std::move(integers)};
}

std::vector<float> parse_line(std::string line, std::size_t number) {
  std::vector<float> values;
  const bool has_commas = line.find(',') != std::string::npos;
  std::ranges::replace(line, '\t', ' ');
  std::ranges::replace(line, '"', ' ');  // R quotes the levels of a factor.
  std::istringstream cells{std::string(trim(line))};
  for (std::string cell; std::getline(cells, cell, has_commas ? ',' : ' ');) {
    if (cell.empty() && !has_commas) continue;
    const std::optional<double> value = parse_number(trim(cell));
    if (!value)
      throw InputError("line {} has {}, not a number; write no header and no row names", number,
                       quote(cell));
    values.push_back(static_cast<float>(*value));
  }
  return values;
}

}  // namespace

Json write_inputs(const DataView& data, const Path& stem, bool as_csv) {
  Json paths = Json::array();
  for (std::size_t i = 0; i < data.data->inputs().size(); ++i)
    paths.push_back(
        write_once(stem, fmt::format("x{}", i), as_csv, [&] { return samples_of(data, i); }));
  return paths;
}

std::string write_targets(const DataView& data, const Task& task, const Path& stem, bool as_csv) {
  return write_once(stem, "y", as_csv, [&] {
    if (task.is_classification()) return as_integers(data.targets);
    const auto rows = static_cast<std::int64_t>(data.size());
    const Shape table{rows, static_cast<std::int64_t>(task.target_width())};
    if (task.is_segmentation()) {
      Shape masks = task.masks.shape;
      masks.insert(masks.begin(), rows);
      return as_integers(data.targets).reshaped(masks);
    }
    return task.is_multilabel ? as_integers(data.targets).reshaped(table)
                              : Array(table, data.targets);
  });
}

Json write_selection(const DataView& data, const Task& task, const Path& folder) {
  const Path stem = folder / "train";
  Json selection{{"rows", write_once(stem, "rows", false, [&] { return as_integers(data.rows); })},
                 {"targets", write_targets(data, task, stem, false)},
                 {"noise", Json::array()}};
  for (const InputNoise& noise : data.noise) {
    const std::string part = fmt::format("noise{}", selection["noise"].size());
    selection["noise"].push_back(
        {{"rows", write_once(stem, part, false, [&] { return as_integers(noise.rows); })},
         {"seed", noise.stream.key() >> 33U},
         {"share", noise.relative_deviation},
         {"column_deviations", noise.column_deviations}});
  }
  return selection;
}

Array read_rows(const Path& path) {
  const Bytes file = read_unpacked(path);
  if (is_npy(file.view())) {
    const Array array = parse_npy(file);
    if (array.rows() == 0) throw InputError("it has no rows");
    return array.reshaped(
        {array.shape()[0], static_cast<std::int64_t>(array.size() / array.rows())});
  }
  std::istringstream lines(decode_text(std::string(file.view())));
  std::vector<float> values;
  std::size_t rows = 0;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::vector<float> row = parse_line(line, ++number);
    if (row.empty()) continue;
    if (rows > 0 && row.size() != values.size() / rows)
      throw InputError("line {} has {}, and those before it {}", number,
                       count_of(row.size(), "number"), values.size() / rows);
    values.insert(values.end(), row.begin(), row.end());
    ++rows;
  }
  if (rows == 0) throw InputError("it has no rows");
  const Shape shape{static_cast<std::int64_t>(rows),
                    static_cast<std::int64_t>(values.size() / rows)};
  return {shape, std::move(values)};
}

}  // namespace deepassay
