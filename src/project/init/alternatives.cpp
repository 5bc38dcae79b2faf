#include "project/init/alternatives.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "data/sources/media.hpp"
#include "formats/yaml.hpp"
#include "project/sections/data_section.hpp"
#include "stats/describe.hpp"

namespace deepassay::starter {
namespace {

bool is_channels_first(const Shape& shape) {
  return shape.size() == 3 && (shape[0] == 1 || shape[0] == 3) && shape[2] > 4;
}

/// PyTorch's models have their channels first, and torchvision resizes as Pillow does.
Names resize_methods(const Shape& input) {
  Names methods{"bilinear", "antialias", "nearest"};
  if (is_channels_first(input)) std::swap(methods[0], methods[1]);
  return methods;
}

/// Only the scored rows are decoded again, and only if the images do not have the model's size.
std::vector<DataReading> resizings_of_files(const DataReading& plain, const Shape& input) {
  const SourcedArray& images = plain.sample.inputs[0];
  std::vector<Path> files;
  files.reserve(plain.sample.picked.size());
  for (const std::size_t row : plain.sample.picked) files.push_back(images.files->at(row));
  const Shape shape = images.sample_shape();
  std::vector<DataReading> ways;
  for (const std::string& method : resize_methods(input)) {
    MediaForm form{.size = Shape{shape[0], shape[1]},
                   .channels = shape[2],
                   .depth = images.values.dtype() == DType::u16 ? 16 : 8,
                   .method = read_resize_method(parse_yaml(method, "resize"))};
    RawSet sample = plain.sample;
    for (SourcedArray& source : sample.inputs) source.values = source.values.select(sample.picked);
    MediaReading uncached;
    sample.inputs[0] = read_media(files_on_disk(files), form, images.source, uncached);
    // These rows are scored many times, so they are decoded once and for all.
    Array& values = sample.inputs[0].values;
    values = Array::from_bytes(values.dtype(), values.shape(), std::string(values.bytes()));
    sample.picked.clear();
    ways.push_back({method, method == "bilinear" ? Names() : Names{"resize: " + method},
                    plain.steps, sample, sample});
  }
  const auto pixels = [](const DataReading& way) { return way.sample.inputs[0].values.bytes(); };
  if (pixels(ways[0]) != pixels(ways[1]) || pixels(ways[0]) != pixels(ways[2])) return ways;
  return {{"", {}, plain.steps, ways[0].sample, ways[0].sample}};
}

std::vector<DataReading> resizings_of_arrays(const DataReading& plain, const Shape& input) {
  const std::string_view step = plain.steps[0][0];
  const std::string_view size = step.substr(step.find('['), step.find(']') - step.find('[') + 1);
  std::vector<DataReading> ways;
  for (const std::string& method : resize_methods(input)) {
    DataReading& way = ways.emplace_back(plain);
    way.name = method;
    way.whole = way.sample;
    if (method != "bilinear")
      way.steps[0][0] = fmt::format("{{resize: {{size: {}, method: {}}}}}", size, method);
  }
  return ways;
}

/// A flat row holds a colour image pixel by pixel, or channel by channel as CIFAR's rows do.
std::vector<DataReading> flat_layouts(const DataReading& plain, Shape input) {
  const bool is_first = input[2] != 3;
  std::ranges::rotate(input, input.begin() + (is_first ? 1 : 2));
  std::vector<DataReading> ways{plain, plain};
  ways[is_first ? 0 : 1].name = "channels first";
  ways[is_first ? 1 : 0].name = "channels last";
  ways[1].steps[0] = {"{reshape: " + to_text(input) + "}",
                      is_first ? "channels_first" : "channels_last"};
  return ways;
}

std::vector<DataReading> tokenizings(const DataReading& plain) {
  std::vector<DataReading> ways{plain};
  ways[0].name = "the default";
  for (const std::string options :
       {"style: tokenizer", "style: tokenizer, padding: post, truncating: post",
        "style: text_vectorization"}) {
    DataReading& way = ways.emplace_back(plain);
    way.name = "{" + options + "}";
    way.steps[0][0].insert(way.steps[0][0].size() - 2, ", " + options);
  }
  return ways;
}

/// pandas.get_dummies puts one-hot columns last, and scikit-learn's ColumnTransformer often first.
std::vector<DataReading> one_hot_places(const DataReading& plain, const StarterRequest& request,
                                        ProjectDraft draft, const std::vector<std::size_t>& rows,
                                        const Path& folder) {
  std::vector<DataReading> ways{plain};
  ways[0].name = "in_place";
  draft.keys.emplace_back();
  for (const std::string place : {"last", "first"}) {
    draft.keys.back() = "one_hot: " + place;
    const RawSet train = write_data(request, folder, draft)[0];
    const auto is_same = [&](const DataReading& way) {
      return way.whole.inputs[0].categorical == train.inputs[0].categorical;
    };
    if (std::ranges::none_of(ways, is_same))
      ways.push_back({place, {draft.keys.back()}, plain.steps, train, train.select(rows)});
  }
  return ways;
}

bool scales_itself(const Graph& graph, std::size_t input) {
  const auto scales = [](const Layer& layer) {
    return layer.type == "rescaling" || layer.type == "normalization";
  };
  const auto weighs = [](const Layer& layer) { return layer.fields.contains("use_bias"); };
  return input == 0 &&
         std::ranges::find_if(graph.layers, scales) < std::ranges::find_if(graph.layers, weighs);
}

std::vector<Names> scalings_of_pixels(const Shape& shape, bool are_bytes, bool scales_itself) {
  const std::string to_unit = are_bytes ? "{divide: 255}" : "{divide: 1}";
  std::vector<Names> all{{to_unit}, {}};
  if (!are_bytes) all = {{}, {"{multiply: 255}"}};
  if (scales_itself && are_bytes) std::swap(all[0], all[1]);
  all.push_back({are_bytes ? "{divide: 127.5}" : "{multiply: 2}", "{subtract: 1}"});
  all.push_back({"{standardize: set}"});
  if (shape.size() == 3 && (shape[0] == 3 || shape[2] == 3)) {
    // These are ImageNet's statistics, as torchvision and Keras' ResNet and VGG use them.
    all.insert(is_channels_first(shape) ? all.begin() + 2 : all.end(),
               {to_unit, "{subtract: [0.485, 0.456, 0.406]}", "{divide: [0.229, 0.224, 0.225]}"});
    if (shape[2] == 3 && are_bytes)
      all.push_back({"{color: bgr}", "{subtract: [103.939, 116.779, 123.68]}"});
    all.push_back({"{standardize: channel}"});
  }
  all.push_back({"{standardize: image}"});
  return all;
}

std::string numbers_value(const std::vector<double>& numbers) {
  const std::string list = fmt::format("{:.8g}", fmt::join(numbers, ", "));
  return numbers.size() == 1 ? list : "[" + list + "]";
}

LabelReading scaled(std::string name, std::vector<double> shift, std::vector<double> scale) {
  std::ranges::replace(scale, 0.0, 1.0);
  Names steps{"{divide: " + numbers_value(scale) + "}"};
  if (std::ranges::any_of(shift, [](double by) { return by != 0; }))
    steps.insert(steps.begin(), "{subtract: " + numbers_value(shift) + "}");
  return {.name = std::move(name), .shift = shift, .scale = scale, .steps = steps};
}

}  // namespace

DataReadings usual_readings(const StarterRequest& request, const Project& project,
                            const ProjectDraft& draft, const std::vector<std::size_t>& rows,
                            const Path& folder) {
  const RawSet& train = project.stored_sets[Subject::train_index];
  DataReading plain{.whole = train, .sample = train.select(rows)};
  for (const auto& [name, steps] : draft.preprocess) plain.steps.push_back(steps);
  const SourcedArray& first = train.inputs[0];
  const Shape& input = project.subject.graph.inputs[0].shape;
  if (first.texts) return {"the style of the tokenizer", tokenizings(plain)};
  if (first.kind == SourcedArray::Kind::images && first.files &&
      !request.data_keys.contains("resize"))
    return {"the resize method", resizings_of_files(plain, input)};
  if (!plain.steps[0].empty() && plain.steps[0][0].starts_with("{resize"))
    return {"the resize method", resizings_of_arrays(plain, input)};
  if (!plain.steps[0].empty() && plain.steps[0][0].starts_with("{reshape") && input.size() == 3)
    return {"the layout of the flat rows", flat_layouts(plain, input)};
  if (train.inputs.size() == 1 && std::ranges::count(first.categorical, true) > 0 &&
      !request.data_keys.contains("one_hot"))
    return {"the place of the one-hot columns",
            one_hot_places(plain, request, draft, rows, folder)};
  return {"", {plain}};
}

std::vector<Names> usual_scalings(const Project& project, std::size_t index) {
  const Subject& subject = project.subject;
  const Input& input = subject.train()->inputs()[index];
  const Shape& shape = subject.graph.inputs[index].shape;
  if (input.holds_only_ids() || shape.empty()) return {Names()};
  const auto [least, most] = value_range(input);
  const bool may_be_pixels = least >= 0 && most <= 255;
  std::vector<Names> all(1);
  if (may_be_pixels && (shape.size() > 1 || (least == 0 && most == 255))) {
    all = scalings_of_pixels(shape, most > 1, scales_itself(subject.graph, index));
  } else if (shape.size() > 1 && input.values.dtype() == DType::u16) {
    all = {{"{divide: 65535}"},
           {"{divide: 257}"},
           Names(),
           {"{standardize: set}"},
           {"{standardize: image}"}};
  } else if (shape.size() > 1) {
    all = {Names(), {"{standardize: channel}"}, {"{standardize: set}"}};
  }
  if (shape.size() <= 2) {
    all.push_back({"standardize"});
    if (std::ranges::count(summarize_columns(input).categorical, true) > 0)
      all.push_back({"{standardize: all}"});
    all.push_back({"min_max"});
    if (shape.size() == 2 && may_be_pixels && input.values.dtype() != DType::u8)
      all.push_back({"{standardize: channel}"});
  }
  if (may_be_pixels && most > 1 && most != 255 && input.categorical.empty() &&
      most == std::floor(most))
    all.push_back({fmt::format("{{divide: {}}}", most)});
  if (may_be_pixels && most > 1 && std::ranges::count(all, Names{"{divide: 255}"}) == 0)
    all.push_back({"{divide: 255}"});
  return all;
}

std::vector<LabelReading> usual_target_scalings(const Subject& subject) {
  const std::vector<float>& targets = subject.train()->targets();
  const std::size_t width = subject.task.outputs;
  std::vector<double> means;
  std::vector<double> deviations;
  std::vector<double> least;
  std::vector<double> ranges;
  double largest = 0;
  for (std::size_t output = 0; output < width; ++output) {
    std::vector<double> column;
    for (std::size_t at = output; at < targets.size(); at += width) column.push_back(targets[at]);
    const auto [low, high] = std::ranges::minmax(column);
    means.push_back(stats::mean(column));
    deviations.push_back(stats::population_deviation(column));
    least.push_back(low);
    ranges.push_back(high - low);
    largest = std::max({largest, -low, high});
  }
  std::vector<LabelReading> all{{.name = "none", .shift = {0}, .scale = {1}}};
  // Many outputs are an image or a series, whose statistics would swamp the project file.
  if (width <= 100) {
    all.push_back(scaled("standardized", means, deviations));
    all.push_back(scaled("min-max", least, ranges));
  }
  for (const double unit : {10.0, 100.0, 255.0, 1e3, 1e4, 1e5, 1e6}) {
    if (unit == 255 ? largest == 255 : unit < 10 * largest)
      all.push_back(scaled(fmt::format("divided by {:.0f}", unit), {0}, {unit}));
  }
  return all;
}

}  // namespace deepassay::starter
