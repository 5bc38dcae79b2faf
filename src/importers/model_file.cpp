#include "importers/model_file.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/hdf5.hpp"
#include "formats/json_file.hpp"
#include "formats/npy.hpp"
#include "formats/safetensors.hpp"
#include "formats/zip.hpp"
#include "importers/keras/keras.hpp"
#include "importers/onnx/onnx.hpp"
#include "importers/own_format.hpp"

namespace deepassay {
namespace {

constexpr std::array omission_kinds{"rule", "initializer", "constant"};
constexpr std::string_view export_to_onnx = "export the model with torch.onnx.export";

/// A pickle names the modules of its classes in plain text, which tells what advice fits.
[[noreturn]] void refuse_pickle(std::string_view content) {
  const auto names = [&](std::string_view module) {
    return content.substr(0, 4096).find(module) != std::string_view::npos;
  };
  std::string advice =
      fmt::format("{}, or save a Keras model with model.save('model.keras')", export_to_onnx);
  if (names("keras")) advice = "save the model with model.save('model.keras')";
  if (names("torch") || is_zip(content)) advice = export_to_onnx;
  if (names("sklearn"))
    advice = "export a neural network with skl2onnx, or test the script with 'init --from-script'";
  throw InputError("it is a Python pickle, which is never loaded because it can run code; {}",
                   advice);
}

ImportedModel read_archive(const Bytes& content, const ModelRequest& request) {
  const Zip archive(content);
  if (archive.has("config.json")) return import_keras_archive(archive, request);
  for (const std::string& name : archive.names()) {
    if (name.ends_with(".pkl") || name.ends_with("archive_format")) refuse_pickle(content.view());
  }
  throw InputError("it is a zip archive without the config.json of a Keras model");
}

bool is_json(std::string_view content) {
  return trim(content.substr(0, 1024)).starts_with('{') || content.starts_with("\xEF\xBB\xBF") ||
         content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF");
}

[[noreturn]] void refuse_other(std::string_view content) {
  if (is_pickle(content)) refuse_pickle(content);
  if (is_safetensors(content) || is_npy(content)) {
    throw InputError("it holds weights without an architecture; name the model's .json file, or {}",
                     export_to_onnx);
  }
  if (content.size() > 8 && content.substr(4).starts_with("TFL3"))
    throw InputError("it is a TensorFlow Lite model; use the Keras model that it was made from");
  if (content.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer; fetch the model with 'git lfs pull'");
  throw InputError(
      "it is not a model that can be read; use .keras, .h5, Keras' .json, .onnx or our own .json");
}

ImportedModel read_any(const Bytes& content, const ModelRequest& request) {
  const std::string_view bytes = content.view();
  if (!request.constants.empty() && !is_onnx(bytes))
    throw InputError("'constants' is only for an ONNX file");
  if (is_json(bytes) && !is_safetensors(bytes)) {
    const Json document = parse_json(bytes);
    return is_own_format(document) ? import_own_format(document, request)
                                   : import_keras_json(document, request);
  }
  if (request.weights) throw InputError("'weights' is only for an architecture in a .json file");
  if (is_zip(bytes)) return read_archive(content, request);
  if (is_hdf5(bytes)) return import_keras_hdf5(Hdf5(content), request);
  if (is_onnx(bytes)) return import_onnx(parse_onnx(content, request.path.parent_path()), request);
  refuse_other(bytes);
}

/// Grey images and sequences of single numbers are often saved without their axis of length 1.
Shape with_rank_of(const Shape& declared, Shape given) {
  if (given.size() + 1 == declared.size())
    given.insert(declared.front() == 1 ? given.begin() : given.end(), 1);
  if (given.size() == declared.size() + 1 && given.back() == 1) given.pop_back();
  return given;
}

}  // namespace

void to_json(Json& json, const Omission& omission) {
  json = {{"name", omission.name},
          {"what", omission.what},
          {"layer", omission.layer},
          {"kind", omission_kinds.at(static_cast<std::size_t>(omission.kind))}};
}

void from_json(const Json& json, Omission& omission) {
  omission = {json.at("name"), json.at("what"), json.at("layer")};
  for (std::size_t index = 0; index < omission_kinds.size(); ++index) {
    if (json.at("kind") == omission_kinds.at(index))
      omission.kind = static_cast<Omission::Kind>(index);
  }
}

Shape ModelRequest::settle(const DeclaredInput& input) const {
  if (input.shape && std::ranges::count(*input.shape, -1) == 0) return *input.shape;
  const std::optional<Shape> given = samples(input);
  if (!given) {
    throw InputError("its input {} has no fixed shape, and no data that could tell it",
                     quote(input.name));
  }
  if (!input.shape) return *given;
  const Shape settled = with_rank_of(*input.shape, *given);
  const auto fits = [](std::int64_t declared, std::int64_t own) {
    return declared == -1 || declared == own;
  };
  if (std::ranges::equal(*input.shape, settled, fits)) return settled;
  throw InputError("its input {} takes {}, where -1 is any length, but the samples are {}",
                   quote(input.name), to_text(*input.shape), to_text(*given));
}

std::size_t ModelRequest::choose_output(const Names& outputs) const {
  if (outputs.empty()) throw InputError("it has no output");
  for (const bool by_name : {true, false}) {
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (!output || *output == (by_name ? outputs[index] : std::to_string(index))) return index;
    }
  }
  throw InputError("{}", unknown_name("output", output.value_or(""), outputs));
}

// An ONNX ModelProto starts with its `ir_version` field, whose protobuf tag is 0x08.
bool is_onnx(std::string_view content) {
  return content.size() > 2 && content[0] == '\x08' && !is_safetensors(content);
}

ImportedModel parse_model(const Bytes& content, const ModelRequest& request) {
  ImportedModel model = read_any(content, request);
  if (model.graph.inputs.empty()) throw InputError("it has no input");
  Weights used;
  for (const auto& [name, layer, spec] : parameters_of(model.graph)) {
    const auto found = model.weights.find(name);
    if (found == model.weights.end()) throw InputError("its weights lack {}", quote(name));
    if (found->second.shape() != spec.shape) {
      throw InputError("its weights {} have the shape {}, but its architecture needs {}",
                       quote(name), to_text(found->second.shape()), to_text(spec.shape));
    }
    // The values are copied, so that the file may be saved again while a campaign runs.
    used[name] = Array(spec.shape, found->second.to_floats());
  }
  model.weights = std::move(used);
  // A user who chooses an output means to train it alone, so the others are not omissions.
  if (request.output)
    std::erase_if(model.omissions, [](const Omission& one) { return one.name == "other_outputs"; });
  if (model.outputs.size() > 1) {
    if (!request.output) {
      model.notes.push_back(
          fmt::format("of its outputs ({}), only {} is judged and retrained; choose with 'output'",
                      join_words(model.outputs), quote(model.outputs[model.output])));
    }
    model.retrained_as.push_back(
        fmt::format("Of the model's {} outputs, only {} is retrained, with its own loss alone.",
                    model.outputs.size(), quote(model.outputs[model.output])));
  }
  return model;
}

Bytes read_model_bytes(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path / "saved_model.pb", ignored) ||
      path.filename() == "saved_model.pb") {
    throw InputError(
        "{}: is a TensorFlow SavedModel; load it with Keras and save it as model.keras, or convert "
        "it with tf2onnx",
        path.string());
  }
  if (!std::filesystem::exists(path / "config.json", ignored)) return read_unpacked(path);
  // Keras saves these files in a folder with zipped=False, and to the Hugging Face Hub.
  std::map<std::string, std::string> members;
  for (const char* name : {"config.json", "metadata.json", "model.weights.h5"}) {
    if (!std::filesystem::exists(path / name, ignored)) {
      throw InputError("{}: is a folder without the {} of a Keras model; for a PyTorch model, {}",
                       path.string(), name, export_to_onnx);
    }
    members[name] = read_file(path / name, max_data_bytes);
  }
  return to_zip(members);
}

ImportedModel load_model(const ModelRequest& request) {
  const Bytes content = read_model_bytes(request.path);
  return naming_errors(request.path.string(), [&] { return parse_model(content, request); });
}

}  // namespace deepassay
