#include <fmt/ranges.h>

#include <algorithm>

#include "core/registry.hpp"
#include "data/sources/sources.hpp"
#include "formats/data_file.hpp"
#include "formats/yaml.hpp"
#include "project/init/draft.hpp"
#include "project/sections/data_section.hpp"
#include "project/sets/inputs.hpp"
#include "project/sets/labels.hpp"

namespace deepassay::starter {
namespace {

using Kind = SourcedArray::Kind;

/// The model's first input as [rows, columns, channels], if it is an image.
std::optional<Shape> image_input(const std::vector<DeclaredInput>& inputs) {
  Shape shape = inputs.empty() ? Shape() : inputs[0].shape.value_or(Shape());
  if (shape.size() == 2 && std::ranges::min(shape) > 4) shape.push_back(1);
  if (shape.size() != 3) return std::nullopt;
  if (shape[2] != 1 && shape[2] != 3) std::ranges::rotate(shape, shape.begin() + 1);
  return shape[2] == 1 || shape[2] == 3 ? std::optional(shape) : std::nullopt;
}

/// Returns the keys that make images or clips in files of their own fit the model.
Names media_keys(const StarterRequest& request, const std::vector<DeclaredInput>& inputs) {
  const std::optional<Shape> image = image_input(inputs);
  Names keys;
  Shape size = request.size;
  if (size.empty() && image && std::ranges::min(*image) > 0) size = {(*image)[0], (*image)[1]};
  if (!size.empty()) keys.push_back("size: " + to_text(size));
  if (image) keys.emplace_back((*image)[2] == 1 ? "color: gray" : "color: rgb");
  const Shape first = inputs.empty() ? Shape() : inputs[0].shape.value_or(Shape());
  if (!image && size.empty() && !first.empty() && std::ranges::min(first) > 0)
    keys.push_back(fmt::format("length: {}", element_count(first)));
  return keys;
}

bool is_class_folder(const Path& path) {
  return is_directory(path) && !holds_test_set(path) && table_parts(path, "train").empty();
}

Names source_keys(const StarterRequest& request, const std::vector<DeclaredInput>& inputs) {
  const Path& train = request.train.inputs;
  if (is_class_folder(train)) return media_keys(request, inputs);
  if (request.train.labels || (is_directory(train) && table_parts(train, "train").empty()))
    return {};
  const bool is_archive = !is_directory(train) && DataFile::open(train).is_archive();
  Names keys;
  if (!request.inputs.empty()) {
    const bool one_row = !is_archive && inputs.size() <= 1;
    keys.push_back((one_row ? "columns: " : "x: ") + list_value(request.inputs));
  }
  if (request.label) keys.push_back((is_archive ? "y: " : "label: ") + yaml_string(*request.label));
  if (request.missing) keys.push_back("missing: " + *request.missing);
  if (request.id_order)
    keys.insert(keys.end(), {"categories: " + list_value(request.inputs), "encode: ids",
                             "order: " + *request.id_order});
  if (request.text) keys.push_back("text: " + yaml_string(*request.text));
  if (!request.files) return keys;
  keys.push_back("files: " + yaml_string(*request.files));
  for (const std::string& key : media_keys(request, inputs)) keys.push_back(key);
  return keys;
}

std::string describe_set(const SetFiles& files, const Names& keys, const Path& folder) {
  const std::string path = path_value(files.inputs, folder);
  const std::string more = keys.empty() ? "" : ", " + join_words(keys, ", ");
  if (files.labels)
    return fmt::format("{{x: {}, y: {}{}}}", path, path_value(*files.labels, folder), more);
  return keys.empty() ? path : fmt::format("{{path: {}{}}}", path, more);
}

std::string tokenizing(const StarterRequest& request, const Shape& declared, const Path& folder) {
  const std::int64_t length = declared.size() == 1 && declared[0] > 0 ? declared[0] : 200;
  return fmt::format("{{tokenize: {{length: {}, {}}}}}", length,
                     request.vocabulary ? "vocabulary: " + path_value(*request.vocabulary, folder)
                                        : "words: 10000");
}

/// Returns the steps that give an array of images the size, colours and layout of the model.
Names fitting_steps(Shape sample, const DeclaredInput& input) {
  const std::optional<Shape> image = image_input({input});
  const Shape declared = input.shape.value_or(Shape());
  if (sample.size() == 1 && image && element_count(sample) == element_count(declared))
    return reshapes_in_one_way(sample, declared) ? Names()
                                                 : Names{"{reshape: " + to_text(declared) + "}"};
  if (sample.size() == 2) sample.push_back(1);
  if (!image || sample.size() != 3 || sample == declared) return {};
  const auto are_channels = [](std::int64_t length) { return length == 1 || length == 3; };
  Names steps;
  if (!are_channels(sample[2])) {
    const bool has_model_layout = declared.size() == 3 && declared != *image && declared[1] < 0;
    if (!are_channels(sample[0]) || has_model_layout || reshapes_in_one_way(sample, declared))
      return {};
    std::ranges::rotate(sample, sample.begin() + 1);
    steps.emplace_back("channels_last");
  }
  if ((*image)[0] > 0 && !std::equal(image->begin(), image->end() - 1, sample.begin()))
    steps.push_back(fmt::format("{{resize: [{}, {}]}}", (*image)[0], (*image)[1]));
  if (sample[2] != (*image)[2])
    steps.emplace_back((*image)[2] == 1 ? "{color: gray}" : "{color: rgb}");
  if (declared.size() == 3 && declared != *image && ((*image)[2] == 3 || (*image)[0] < 0))
    steps.emplace_back("channels_first");
  return steps;
}

/// Gives the model as many of the table's ids as its input needs: all, all but one, or none.
void settle_ids(const StarterRequest& request, const std::vector<DeclaredInput>& inputs,
                const Path& folder, ProjectDraft& draft, std::vector<RawSet>& sets) {
  const Names ids = sets[0].columns_named_as_ids;
  const Names plain = draft.keys;
  const auto keep = [&](const Names& kept) {
    draft.keys = plain;
    draft.kept_ids = kept;
    draft.dropped = ids;
    std::erase_if(draft.dropped,
                  [&](const std::string& id) { return std::ranges::count(kept, id) > 0; });
    if (!kept.empty()) draft.keys.push_back("ids: " + list_value(kept));
    if (!draft.dropped.empty()) draft.keys.push_back("drop: " + list_value(draft.dropped));
    draft.data = data_section(request, draft.keys, folder);
  };
  const Shape wanted = inputs.size() == 1 ? inputs[0].shape.value_or(Shape()) : Shape();
  const bool needs_more = wanted.size() == 1 && wanted[0] > sets[0].inputs[0].sample_shape()[0];
  for (std::size_t without = 0; needs_more && without <= ids.size(); ++without) {
    Names kept = ids;
    if (without > 0) kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(without - 1));
    keep(kept);
    try {
      std::vector<RawSet> wider = write_data(request, folder, draft);
      if (wider[0].inputs[0].sample_shape() != wanted) continue;
      sets = std::move(wider);
      return;
    } catch (const InputError&) {
      continue;  // A column with another word in each row is no input.
    }
  }
  keep({});
}

/// Where one-hot columns are too many for the model, finds a shorter encoding that fits.
void settle_encoding(const StarterRequest& request, const std::vector<DeclaredInput>& inputs,
                     const Path& folder, ProjectDraft& draft, std::vector<RawSet>& sets) {
  const Shape wanted = inputs.size() == 1 ? inputs[0].shape.value_or(Shape()) : Shape();
  const SourcedArray& own = sets[0].inputs[0];
  if (wanted.size() != 1 || wanted[0] < 1 || std::ranges::count(own.categorical, true) == 0 ||
      wanted[0] >= own.sample_shape()[0] || request.id_order ||
      request.data_keys.contains("encode"))
    return;
  for (const std::string encoding : {"drop_first", "ids_if_binary", "ids"}) {
    ProjectDraft shorter = draft;
    shorter.encoding = encoding;
    shorter.keys.push_back("encode: " + encoding);
    try {
      std::vector<RawSet> narrower = write_data(request, folder, shorter);
      if (narrower[0].inputs[0].sample_shape() != wanted) continue;
      sets = std::move(narrower);
      draft = std::move(shorter);
      return;
    } catch (const InputError&) {
      continue;  // Ids need a training table.
    }
  }
}

/// skl2onnx names the inputs of a model after the columns that they take.
std::optional<std::vector<RawSet>> read_named_inputs(const StarterRequest& request,
                                                     const std::vector<DeclaredInput>& inputs,
                                                     const Path& folder, ProjectDraft& draft) {
  if (inputs.size() < 2 || !request.inputs.empty() || !request.label) return std::nullopt;
  ProjectDraft named = draft;
  named.keys.push_back("x: " + list_value(names_of(inputs)));
  try {
    std::vector<RawSet> sets = write_data(request, folder, named);
    draft = std::move(named);
    return sets;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::string list_value(Names names) {
  std::ranges::transform(names, names.begin(), yaml_string);
  return "[" + join_words(names, ", ") + "]";
}

std::string data_section(const StarterRequest& request, Names keys, const Path& folder) {
  std::erase_if(keys, [&](const std::string& key) {
    return request.data_keys.contains(key.substr(0, key.find(':')));
  });
  for (const auto& [key, value] : request.data_keys)
    keys.push_back(fmt::format("{}: {}", key, value));
  std::string text = "data:\n";
  if (!request.test_only) text += "  train: " + describe_set(request.train, keys, folder) + "\n";
  if (!request.test.inputs.empty())
    return text + "  test: " + describe_set(request.test, keys, folder) + "\n";
  if (request.model) {
    text +=
        "  # This split tests retrained instances, but not the model file's own weights. Name a "
        "real\n"
        "  # test set, or add 'unseen: true' if the file was never trained on these data.\n";
  }
  return text + fmt::format("  test: {{split: {}}}\n", request.split);
}

std::vector<RawSet> write_data(const StarterRequest& request, const Path& folder,
                               ProjectDraft& draft) {
  draft.data = data_section(request, draft.keys, folder);
  Names warnings;
  return read_sets(parse_yaml(draft.data, "the new project").at("data"), folder, warnings,
                   {{request.host.store}, request.host.announce});
}

std::vector<RawSet> draft_data(const StarterRequest& request,
                               const std::vector<DeclaredInput>& inputs, const Path& folder,
                               ProjectDraft& draft) {
  draft.keys = source_keys(request, inputs);
  std::optional<std::vector<RawSet>> by_name = read_named_inputs(request, inputs, folder, draft);
  std::vector<RawSet> sets = by_name ? std::move(*by_name) : write_data(request, folder, draft);
  if (request.task != "regression") refuse_multi_label(sets[0]);
  if (!sets[0].columns_named_as_ids.empty()) settle_ids(request, inputs, folder, draft, sets);
  settle_encoding(request, inputs, folder, draft, sets);
  for (const SourcedArray& source : sets[0].inputs) {
    const std::size_t index = draft.preprocess.size();
    const DeclaredInput input = index < inputs.size()
                                    ? inputs[index]
                                    : DeclaredInput{index, fmt::format("input_{}", index)};
    draft.preprocess.emplace_back(
        input.name, source.kind == Kind::texts
                        ? Names{tokenizing(request, input.shape.value_or(Shape()), folder)}
                        : fitting_steps(source.sample_shape(), input));
  }
  return sets;
}

}  // namespace deepassay::starter
