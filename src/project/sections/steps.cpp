#include "project/sections/steps.hpp"

#include <algorithm>
#include <cmath>

#include "core/registry.hpp"
#include "data/sources/media.hpp"
#include "project/keys.hpp"

namespace deepassay {
namespace {

using Kind = PreprocessStep::Kind;

/// One step of `preprocess:`, while it is fitted to an input of the training set.
struct StepFitting {
  /// The step's value; null if it was written as a bare name.
  const Setting& value;
  Pipeline& pipeline;
  const RawSet& train;
  std::size_t input;

  void add(PreprocessStep step) const {
    if (!step.to.empty()) pipeline.shape = step.to;
    pipeline.steps.push_back(std::move(step));
  }

  Shape image() const {
    Shape shape = pipeline.shape;
    if (shape.size() == 2) shape.push_back(1);
    if (shape.size() == 3 && shape[2] <= 4 && !pipeline.channels_are_first) return shape;
    value.fail("it needs images of [rows, columns, channels], but the samples are {} here",
               to_text(pipeline.shape));
  }
};

/// Returns the channel of each element of a sample.
std::vector<std::size_t> channels_of(const Shape& shape, bool first) {
  std::vector<std::size_t> channels(element_count(shape));
  for (std::size_t i = 0; i < channels.size(); ++i)
    channels[i] = first ? i / (channels.size() / shape.front()) : i % shape.back();
  return channels;
}

bool has_channels_first(const Pipeline& pipeline) {
  const Shape& shape = pipeline.shape;
  return pipeline.channels_are_first || (shape.size() == 3 && shape[0] <= 4 && shape[2] > 4);
}

PreprocessStep arithmetic_step(const Setting& value, const Shape& shape, bool channels_first) {
  PreprocessStep step{value.name == "divide" ? Kind::divide : Kind::multiply};
  if (value.name == "subtract") step.kind = Kind::subtract;
  for (const Setting& item : value.items())
    step.operands.push_back(static_cast<float>(item.number()));
  if (step.kind == Kind::divide && std::ranges::count(step.operands, 0.0F) > 0)
    value.fail("cannot divide by 0");
  if (step.operands.size() == 1) return step;
  const std::int64_t channels = channels_first ? shape.front() : shape.back();
  if (std::ssize(step.operands) != channels)
    value.fail("expected one number, or one for each of the {} channels or columns", channels);
  const std::vector<float> by_channel = std::exchange(step.operands, {});
  for (const std::size_t channel : channels_of(shape, channels_first))
    step.operands.push_back(by_channel[channel]);
  return step;
}

void add_arithmetic(const StepFitting& at) {
  at.add(arithmetic_step(at.value, at.pipeline.shape, has_channels_first(at.pipeline)));
}

/// Gives each element the mean and deviation of its whole group.
void pool(ColumnSummary& columns, const std::vector<std::size_t>& groups) {
  const std::size_t count = std::ranges::max(groups) + 1;
  const double weight = static_cast<double>(count) / static_cast<double>(groups.size());
  std::vector<double> means(count);
  std::vector<double> variances(count);
  for (std::size_t i = 0; i < groups.size(); ++i) means[groups[i]] += weight * columns.mean[i];
  for (std::size_t i = 0; i < groups.size(); ++i) {
    variances[groups[i]] += weight * (std::pow(columns.deviation[i], 2) +
                                      std::pow(columns.mean[i] - means[groups[i]], 2));
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    columns.mean[i] = means[groups[i]];
    columns.deviation[i] = std::sqrt(variances[groups[i]]);
  }
  columns.categorical.assign(groups.size(), false);
}

void add_standardize(const StepFitting& at) {
  std::string scope = "feature";
  const Names scopes{"feature", "all", "channel", "set", "sample", "image"};
  if (std::ranges::any_of(Names{"true", "yes", "on", "false", "no", "off"},
                          [&](auto& word) { return at.value.is(word); })) {
    if (!at.value.flag()) return;
  } else if (!at.value.is_null()) {
    scope = at.value.word(scopes);
  }
  if (scope == "sample" || scope == "image") {
    at.add({Kind::standardize_sample});
    return;
  }
  if (at.train.stands_in) {
    at.value.fail(
        "its means and deviations come from the training set; add that under 'data', or give them "
        "with 'subtract' and 'divide'");
  }
  ColumnSummary columns = summarize_columns(at.pipeline.apply(at.train, at.input));
  const Shape& shape = at.pipeline.shape;
  const bool is_grey_image =
      shape.size() == 2 && at.train.inputs[at.input].values.dtype() == DType::u8;
  if (scope == "set" || (scope == "channel" && is_grey_image)) {
    pool(columns, std::vector<std::size_t>(columns.mean.size()));
  } else if (scope == "channel") {
    pool(columns, channels_of(shape, has_channels_first(at.pipeline)));
  } else if (scope == "all") {
    columns.categorical.assign(columns.mean.size(), false);
  }
  PreprocessStep centre{Kind::subtract};
  PreprocessStep scale{Kind::divide};
  for (std::size_t i = 0; i < columns.mean.size(); ++i) {
    const auto deviation = static_cast<float>(columns.deviation[i]);
    const bool spared = columns.categorical[i];
    centre.operands.push_back(spared ? 0 : static_cast<float>(columns.mean[i]));
    scale.operands.push_back(spared || deviation == 0 ? 1 : deviation);
  }
  at.add(centre);
  at.add(scale);
}

/// This step matches scikit-learn's MinMaxScaler.
void add_min_max(const StepFitting& at) {
  if (!at.value.is_null()) at.value.fail("it takes no value; write 'min_max'");
  if (at.train.stands_in) {
    at.value.fail(
        "its ranges come from the training set; add that under 'data', or give them with "
        "'subtract' and 'divide'");
  }
  const Input input = at.pipeline.apply(at.train, at.input);
  std::vector<float> sample(input.sample_size());
  input.read(0, sample);
  PreprocessStep least{Kind::subtract, sample};
  PreprocessStep range{Kind::divide, sample};
  for (std::size_t row = 1; row < input.rows(); ++row) {
    input.read(row, sample);
    for (std::size_t i = 0; i < sample.size(); ++i) {
      least.operands[i] = std::min(least.operands[i], sample[i]);
      range.operands[i] = std::max(range.operands[i], sample[i]);
    }
  }
  for (std::size_t i = 0; i < sample.size(); ++i) {
    range.operands[i] -= least.operands[i];
    if (range.operands[i] == 0) range.operands[i] = 1;
  }
  at.add(least);
  at.add(range);
}

void add_reshape(const StepFitting& at) {
  const Shape shape = at.value.shape();
  if (element_count(shape) != element_count(at.pipeline.shape))
    at.value.fail("samples of the shape {} cannot be reshaped to {}", to_text(at.pipeline.shape),
                  to_text(shape));
  at.pipeline.shape = shape;
}

Shape read_size(const Setting& setting) {
  const Shape size = setting.shape();
  if (size.size() > 2 || std::ranges::max(size) > 10'000)
    setting.fail("expected rows and columns, up to 10000");
  return {size.front(), size.back()};
}

void add_crop(const StepFitting& at) {
  const Shape image = at.image();
  Shape start(2);
  Shape size(2);
  if (at.value.is_map()) {
    check_keys(at.value, keys_of("preprocess.crop"));
    const auto margin = [&](const char* side) {
      const Setting* cells = at.value.find(side);
      return cells != nullptr ? cells->integer(0) : 0;
    };
    start = {margin("top"), margin("left")};
    size = {image[0] - start[0] - margin("bottom"), image[1] - start[1] - margin("right")};
  } else {
    size = read_size(at.value);
    start = {(image[0] - size[0]) / 2, (image[1] - size[1]) / 2};
  }
  if (std::ranges::min(size) < 1 || size[0] > image[0] || size[1] > image[1])
    at.value.fail("it does not fit images of {} x {}", image[0], image[1]);
  at.add({Kind::crop,
          {static_cast<float>(start[0]), static_cast<float>(start[1])},
          image,
          {size[0], size[1], image[2]}});
}

void add_resize(const StepFitting& at) {
  ResizeMethod method = ResizeMethod::bilinear;
  if (at.value.is_map()) {
    check_keys(at.value, keys_of("preprocess.resize"));
    if (const Setting* given = at.value.find("method")) method = read_resize_method(*given);
  }
  at.add(PreprocessStep::resizing(
      at.image(), read_size(at.value.is_map() ? at.value.at("size") : at.value), method));
}

void add_color(const StepFitting& at) {
  const std::string space = at.value.word({"gray", "grey", "rgb", "bgr", "yuv"});
  const Shape image = at.image();
  if (image[2] != 1 && image[2] != 3) at.value.fail("it needs 1 or 3 channels, not {}", image[2]);
  at.add(PreprocessStep::recoloring(image, space == "grey" ? "gray" : space));
}

void add_channels_first(const StepFitting& at) {
  if (at.pipeline.shape.size() != 2 || at.pipeline.channels_are_first)
    at.pipeline.shape = at.image();
  at.pipeline.put_channels_first();
}

void add_channels_last(const StepFitting& at) {
  if (at.pipeline.shape.size() < 2)
    at.value.fail("it needs channels, but the samples are {} here", to_text(at.pipeline.shape));
  at.pipeline.put_channels_last();
}

void add_fft(const StepFitting& at) {
  const Shape from = at.pipeline.shape;
  const auto length = static_cast<std::int64_t>(element_count(from));
  if (length < 2 || std::ranges::max(from) != length)
    at.value.fail("it needs one row of numbers, but the samples are {} here", to_text(from));
  at.add({Kind::fft_magnitude,
          {},
          from,
          {at.value.is_null() ? length / 2 : at.value.integer(1, (length / 2) + 1)}});
}

struct StepType {
  std::string_view name;
  std::string_view meaning;
  void (*add)(const StepFitting&);
  bool needs_value = true;
};

const std::vector<StepType>& step_types() {
  static const std::vector<StepType> types{
      {"divide", "By a number, or by one for each channel or column", add_arithmetic},
      {"multiply", "The same", add_arithmetic},
      {"subtract", "The same", add_arithmetic},
      {"standardize",
       "To mean 0 and deviation 1: each `feature` but ids and categories (the default), `all` "
       "features, each `channel` or the whole `set` by the training set, or each `image` or "
       "`sample` by itself",
       add_standardize, false},
      {"min_max", "Each feature to the range 0 to 1, by the training set", add_min_max, false},
      {"reshape", "Declares the order of the values", add_reshape},
      {"crop", "To the middle `[ROWS, COLUMNS]`, or by `{top, bottom, left, right}`", add_crop},
      {"resize",
       "To `[ROWS, COLUMNS]`, or `{size, method}`: `bilinear` as TensorFlow and OpenCV (the "
       "default), `antialias` as Pillow and torchvision, or `nearest`",
       add_resize},
      {"color", "From RGB or grey to `gray`, `rgb`, `bgr` or `yuv` (as OpenCV, for values to 255)",
       add_color},
      {"channels_first", "Moves the last axis to the front", add_channels_first, false},
      {"channels_last", "Moves the first axis to the back", add_channels_last, false},
      {"fft_magnitude",
       "The sizes of the first N terms of the Fourier transform; by default half the length",
       add_fft, false},
      {"tokenize", "Texts to word ids; it comes first",
       [](const StepFitting& at) {
         at.value.fail("it needs a table's 'text' column, and comes first");
       }},
  };
  return types;
}

/// Turns either spelling of a step, `NAME` or `{NAME: VALUE}`, into a value under its name.
Setting as_entry(const Setting& step) {
  if (step.is_scalar()) return {.name = to_lower(step.text()), .place = step.place};
  if (step.entries().size() != 1) step.fail("write one step in each item, as their order matters");
  return step.entries()[0];
}

}  // namespace

Pipeline Pipeline::of(const Setting* steps, const RawSet& train, std::size_t input,
                      const Path& folder) {
  const SourcedArray& source = train.inputs[input];
  Pipeline pipeline{.stored = source.sample_shape(), .shape = source.sample_shape()};
  std::span<const Setting> items;
  if (steps != nullptr && !steps->is_null()) items = steps->items();
  if (source.texts) {
    if (items.empty() || as_entry(items[0]).name != "tokenize")
      train.fail("texts need a first step under 'preprocess': {{tokenize: {{length: 200}}}}");
    const Tokenizer& made = pipeline.tokenizer.emplace(
        read_tokenizer(as_entry(items[0]), train, *source.texts, folder));
    pipeline.stored = pipeline.shape = {made.length};
    items = items.subspan(1);
  }
  for (const Setting& item : items) {
    Setting entry = as_entry(item);
    if (entry.name == "standardise") entry.name = "standardize";
    if (entry.name == "colour") entry.name = "color";
    const StepType& type =
        *entry.placing_errors([&] { return &get_named(step_types(), entry.name, "step"); });
    if (type.needs_value && entry.is_null()) entry.fail("write {{{}: VALUE}}", type.name);
    type.add({entry, pipeline, train, input});
  }
  return pipeline;
}

void Pipeline::put_channels_first() {
  const Shape from = shape;
  std::ranges::rotate(shape, shape.end() - 1);
  steps.push_back({Kind::channels_first, {}, from, shape});
  channels_are_first = true;
}

// Seen as a matrix of channels by pixels, the sample is transposed in both directions.
void Pipeline::put_channels_last() {
  const Shape matrix{shape[0], static_cast<std::int64_t>(element_count(shape)) / shape[0]};
  std::ranges::rotate(shape, shape.begin() + 1);
  steps.push_back({Kind::channels_first, {}, matrix, shape});
  channels_are_first = false;
}

Input Pipeline::apply(const RawSet& set, std::size_t input) const {
  const SourcedArray& source = set.inputs[input];
  if (tokenizer.has_value() != (source.texts != nullptr))
    set.fail("either all sets have a 'text' column, or none");
  if (!tokenizer) return {source.values, steps, source.categorical, set.picked};
  return {tokenizer->encode(*source.texts), steps, std::vector<bool>(tokenizer->length, true),
          set.picked};
}

std::vector<Term> step_terms() {
  std::vector<Term> terms;
  for (const StepType& type : step_types()) terms.push_back({type.name, type.meaning});
  return terms;
}

std::vector<PreprocessStep> read_arithmetic(const Setting& steps, const Shape& shape) {
  std::vector<PreprocessStep> all;
  for (const Setting& item : steps.items()) {
    item.allow_only({"divide", "multiply", "subtract"});
    all.push_back(arithmetic_step(as_entry(item), shape, false));
  }
  return all;
}

}  // namespace deepassay
