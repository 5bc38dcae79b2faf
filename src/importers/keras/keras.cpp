#include "importers/keras/keras.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay {
namespace {

using keras::KerasVersion;

struct Parts {
  Json config;
  /// This holds the arguments of compile(), or null if the model was not compiled.
  Json compiled;
  std::string version;
  const Hdf5& weights;
};

std::string text_of(const Hdf5& file, const std::string& attribute) {
  const Names texts = file.texts("", attribute);
  return texts.empty() ? "" : texts[0];
}

void refuse_flipped_kernels(const Parts& parts, const Graph& graph) {
  const auto convolves = [](const Layer& layer) { return layer.fields.contains("kernel_size"); };
  if (text_of(parts.weights, "backend") == "theano" &&
      std::ranges::any_of(graph.layers, convolves)) {
    throw InputError(
        "it was saved on Theano, whose convolutions flip their kernels; load it with Keras on "
        "TensorFlow and save it again");
  }
}

/// Removes the cast from an input of ids. An embedding truncates fractions itself, and the rest of
/// the program recognises ids by the embedding that reads them directly.
void remove_casts_of_ids(Graph& graph) {
  std::map<std::string, std::string> sources;
  for (const Layer& layer : graph.layers) {
    const Layer* cast =
        layer.type == "embedding" ? find_named(graph.layers, layer.inputs[0]) : nullptr;
    for (; cast != nullptr && cast->type == "cast" && cast->fields.at("to") == "integer";
         cast = find_named(graph.layers, cast->inputs[0]))
      sources[cast->name] = cast->inputs[0];
  }
  for (Layer& layer : graph.layers) {
    for (std::string& input : layer.inputs) {
      while (sources.contains(input)) input = sources.at(input);
    }
  }
  graph = needed_for_first_output(std::move(graph));
}

ImportedModel import_parts(const Parts& parts, const ModelRequest& request) {
  return expecting("a model as Keras saves it", [&] {
    keras::Translation translation(KerasVersion::parse(parts.version));
    ImportedModel model{.format = "Keras " + printable(parts.version.substr(0, 20))};
    const std::string output = keras::walk_model(parts.config, request, translation, model);
    keras::load_weights(parts.weights, translation);
    model.graph = translation.builder.finish(output);
    remove_casts_of_ids(model.graph);
    refuse_flipped_kernels(parts, model.graph);
    model.output_shape = translation.builder.shape(output);
    model.weights = std::move(translation.weights);
    model.stored = std::move(translation.stored);
    const std::string backend = text_of(parts.weights, "backend");
    translation.may_be_tensorflow = backend.empty() || backend == "tensorflow";
    model.omissions = translation.omissions;
    keras::read_compiled(parts.compiled, model, translation);
    return model;
  });
}

}  // namespace

KerasVersion KerasVersion::parse(const std::string& text) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const double major = parse_number(text.substr(0, point)).value_or(0);
  if (major != 2 && major != 3) {
    throw InputError(
        "it is from Keras {}, and only 2.0 to 3 are read; load and save it with one of those",
        quote(text));
  }
  int minor = -1;
  if (point < text.size()) std::from_chars(&text[point + 1], std::to_address(text.end()), minor);
  return {major == 3, major == 2 && minor >= 0 && minor < 4 && !text.ends_with("-tf"), minor};
}

ImportedModel import_keras_archive(const Zip& archive, const ModelRequest& request) {
  if (!archive.has("model.weights.h5") || !archive.has("metadata.json")) {
    throw InputError("it lacks model.weights.h5 or metadata.json; save it whole with model.save");
  }
  const Json config = parse_json(archive.read("config.json").view());
  const Json metadata = parse_json(archive.read("metadata.json").view());
  const Hdf5 weights(archive.read("model.weights.h5"));
  return import_parts(expecting("a model as Keras saves it",
                                [&] {
                                  return Parts{config, config.value("compile_config", Json()),
                                               metadata.at("keras_version"), weights};
                                }),
                      request);
}

ImportedModel import_keras_hdf5(const Hdf5& file, const ModelRequest& request) {
  const std::string config = text_of(file, "model_config");
  if (config.empty()) {
    throw InputError(
        "it holds weights without an architecture; save the whole model with "
        "model.save('model.keras'), or name the .json file from model.to_json()");
  }
  const std::string compiled = text_of(file, "training_config");
  return import_parts({parse_json(config), compiled.empty() ? Json() : parse_json(compiled),
                       text_of(file, "keras_version"), file},
                      request);
}

Path find_keras_weights(const ModelRequest& request) {
  if (request.weights) return *request.weights;
  const std::string stem = Path(request.path).replace_extension().string();
  for (const char* ending : {".h5", ".weights.h5", ".hdf5", "_weights.h5"}) {
    std::error_code ignored;
    if (std::filesystem::exists(stem + ending, ignored)) return stem + ending;
  }
  throw InputError(
      "it is an architecture without weights; put them in {}.h5, or name them as 'weights'", stem);
}

ImportedModel import_keras_json(const Json& config, const ModelRequest& request) {
  if (!config.is_object() || !config.contains("class_name"))
    throw InputError("it is JSON, but neither Keras' model.to_json() nor a deepassay model");
  const Path path = find_keras_weights(request);
  const Bytes content = read_unpacked(path);
  const Hdf5 weights = naming_errors(path.string(), [&] { return Hdf5(content); });
  // Only Keras 2 writes its version here.
  const Json version = config.value("keras_version", Json("3"));
  return import_parts({config, config.value("compile_config", Json()),
                       version.is_string() ? version.get<std::string>() : "", weights},
                      request);
}

}  // namespace deepassay
