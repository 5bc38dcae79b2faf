#include "importers/model_copy.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/bytes.hpp"
#include "formats/onnx_output.hpp"
#include "formats/safetensors.hpp"
#include "formats/state_dict.hpp"
#include "importers/keras/keras.hpp"

namespace deepassay {
namespace {

std::vector<OnnxOperand> changed_arrays(const ImportedModel& model, const Weights& weights) {
  std::vector<OnnxOperand> changed;
  for (const StoredArray& stored : model.stored) {
    const auto differs = [&](const std::string& name) {
      return model.weights.contains(name) &&
             model.weights.at(name).bytes() != weights.at(name).bytes();
    };
    if (std::ranges::none_of(stored.parameters, differs)) continue;
    std::vector<Array> parameters;
    parameters.reserve(stored.parameters.size());
    for (const std::string& name : stored.parameters) parameters.push_back(weights.at(name));
    changed.push_back({stored.place, stored.operand, stored.shape, stored.arrange(parameters)});
  }
  return changed;
}

std::string hdf5_with(const Bytes& file, const std::vector<OnnxOperand>& changed) {
  std::map<std::string, std::vector<float>> elements;
  for (const OnnxOperand& array : changed) elements[array.node] = array.values;
  return Hdf5(file).with_elements(elements);
}

std::string archive_with(const Zip& archive, const std::vector<OnnxOperand>& changed) {
  std::map<std::string, std::string> members;
  for (const std::string& name : archive.names()) {
    const Bytes member = archive.read(name);
    members[name] =
        name == "model.weights.h5" ? hdf5_with(member, changed) : std::string(member.view());
  }
  return to_zip(members);
}

Array gathered(const Array& parameter, const Array& places) {
  const std::vector<float> all = parameter.to_floats();
  const Array own = Array::from_bytes(places.dtype(), places.shape(), std::string(places.bytes()));
  std::vector<float> values;
  values.reserve(own.size());
  for (const std::int32_t place : own.values<std::int32_t>()) {
    if (place < 0 || place >= std::ssize(all)) throw InputError("it belongs to another model");
    values.push_back(all[static_cast<std::size_t>(place)]);
  }
  return {places.shape(), std::move(values)};
}

/// Builds a PyTorch state dict from the weights, using the map in docs/reference/repair.md.
std::string state_dict_by(const Bytes& map, const Weights& weights) {
  constexpr std::string_view arrow = " <- ";
  std::map<std::string, Array> state;
  for (const auto& [name, array] : parse_safetensors(map)) {
    const std::size_t at = name.find(arrow);
    if (at == std::string::npos) {
      if (array.dtype() != DType::f32 && array.dtype() != DType::i64)
        throw InputError("it is damaged");
      state[name] = array;
      continue;
    }
    const auto parameter = weights.find(name.substr(at + arrow.size()));
    if (parameter == weights.end() || array.dtype() != DType::i32)
      throw InputError("it belongs to another model");
    state[name.substr(0, at)] = gathered(parameter->second, array);
  }
  return to_state_dict(state);
}

Path written(const Path& stem, std::string_view ending, std::string_view content) {
  const Path path = stem.string().append(ending);
  write_output(path, content);
  return path;
}

Path write_copy(const ModelRequest& source, const std::vector<OnnxOperand>& changed,
                const Path& stem) {
  const Bytes content = read_model_bytes(source.path);
  if (is_zip(content.view())) return written(stem, ".keras", archive_with(Zip(content), changed));
  if (is_hdf5(content.view())) return written(stem, ".h5", hdf5_with(content, changed));
  if (is_onnx(content.view()))
    return written(stem, ".onnx", with_operands(content, source.path.parent_path(), changed));
  const Path weights = find_keras_weights(source);
  // Keras 3 tells its two weight layouts apart by the file name.
  const bool is_new = weights.string().ends_with(".weights.h5");
  remove_output(stem.string() + ".h5");
  written(stem, is_new ? ".weights.h5" : ".h5", hdf5_with(read_unpacked(weights), changed));
  return written(stem, ".json", content.view());
}

}  // namespace

Path state_map_beside(Path model) { return model.replace_extension(".pytorch.safetensors"); }

std::optional<Path> save_copy(const ModelRequest& source, const ImportedModel& model,
                              const Weights& weights, const Path& stem) {
  if (model.format.starts_with("deepassay")) {
    const Path map = state_map_beside(source.path);
    if (!exists(map)) return std::nullopt;
    const Bytes content = read_unpacked(map);
    return written(stem, ".pt",
                   naming_errors(map.string(), [&] { return state_dict_by(content, weights); }));
  }
  ModelRequest copy{.path = write_copy(source, changed_arrays(model, weights), stem),
                    .output = source.output,
                    .constants = source.constants};
  copy.samples = [&](const DeclaredInput& input) {
    return std::optional(model.graph.inputs.at(input.index).shape);
  };
  // Tied weights may come back as separate ones, under names of their own.
  std::set<std::string_view> read_back;
  const Weights again = load_model(copy).weights;
  for (const Path& file : {copy.path, Path(stem).concat(".h5"), Path(stem).concat(".weights.h5")})
    forget_read(file);
  for (const auto& [name, array] : again) read_back.insert(array.bytes());
  for (const auto& [name, array] : weights) {
    if (read_back.contains(array.bytes())) continue;
    remove_output(copy.path);
    throw InputError("it has no place for {}", quote(name));
  }
  return copy.path;
}

}  // namespace deepassay
