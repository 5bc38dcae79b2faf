#include "importers/own_format.hpp"

#include <fstream>

#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"
#include "formats/safetensors.hpp"
#include "importers/fields.hpp"
#include "importers/training_settings.hpp"

namespace deepassay {
namespace {

constexpr std::string_view format_name = "deepassay-model";

Path weights_beside(Path path) { return path.replace_extension(".safetensors"); }

/// Returns the weights' checksum if the file is a model in our format that is not recorded as one
/// of this program's outputs, and otherwise null.
Json unrecorded_checksum(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || was_output(path)) return nullptr;
  std::ifstream file(path);
  const Json document = Json::parse(file, nullptr, false);
  return is_own_format(document) ? document.value("weights_checksum", Json()) : Json();
}

Layer read_layer(const Json& json) {
  Layer layer{.name = json.at("name"),
              .inputs = json.at("inputs"),
              .roles = json.value("roles", Names()),
              .shares = json.value("shares", ""),
              .frozen = json.value("frozen", false),
              .inference_only = json.value("inference_only", false)};
  layer.owner = json.value("owner", layer.name);
  const std::string place = "layer " + quote(layer.name);
  naming_errors(place, [&] {
    const LayerType& type = layer_type(json.at("type").get<std::string>());
    layer.type = type.name;
    for (const auto& [name, value] : json.at("fields").items()) {
      const Field& field = get_named(type.fields, name, "field");
      layer.fields[name] = field.kind == Field::Kind::document
                               ? value
                               : read_field(type, field, to_setting(value, name));
    }
    layer.fields = type.complete(layer.fields);
    if (const char* key = "activity_regularizer"; json.contains(key))
      layer.activity = read_activity_penalty(to_setting(json.at(key), key));
  });
  return layer;
}

void check_sharing(const Graph& graph) {
  std::map<std::string, Shape> shapes;
  for (const auto& [context, plan] : plan_graph(graph)) {
    for (const ParameterSpec& spec : plan.parameters) {
      const std::string name = context.layer.parameter_name(spec.name);
      const auto [entry, added] = shapes.emplace(name, spec.shape);
      if (added != context.layer.shares.empty() || entry->second != spec.shape)
        throw InputError("layer {} cannot share {}", quote(context.layer.name), quote(name));
    }
  }
}

Graph read_graph(const Json& json) {
  Graph graph{.outputs = json.at("outputs")};
  const std::string layout =
      to_setting(json.at("layout"), "layout").word({"channels_last", "channels_first"});
  if (layout == "channels_first") graph.layout = Layout::channels_first;
  for (const Json& input : json.at("inputs")) {
    const Shape shape =
        input.at("shape").empty() ? Shape() : to_setting(input.at("shape"), "shape").shape();
    const std::string name = input.at("name");
    if (find_named(graph.inputs, name) != nullptr) throw InputError("two inputs have one name");
    graph.inputs.push_back({name, shape});
  }
  if (json.at("layers").size() > max_nodes)
    throw InputError("it has more than the limit of {} nodes", max_nodes);
  for (const Json& layer : json.at("layers")) graph.layers.push_back(read_layer(layer));
  check_sharing(graph);
  return graph;
}

/// Files saved before omissions were recorded have only a note of what their training lost.
void migrate_notes(ImportedModel& model) {
  std::erase_if(model.notes, [&](const std::string& note) {
    const auto says = [&](const char* words) { return note.find(words) != std::string::npos; };
    if (!says("retraining leaves out") && !says("retraining keeps the first rate") &&
        !says("retraining cannot repeat its initialiser"))
      return false;
    model.omissions.push_back(
        {.name = fmt::format("unsaved_{}", model.omissions.size() + 1),
         .what = fmt::format("what was lost when this file was saved ({})", note)});
    return true;
  });
}

ImportedModel read_document(const Json& document, const ModelRequest& request) {
  if (document.at("format_version") != model_format_version) {
    throw InputError("it has the format version {}, and this program reads {}; upgrade deepassay",
                     quote(to_text(document.at("format_version"))), model_format_version);
  }
  ImportedModel model{.format = fmt::format("deepassay {}", model_format_version),
                      .graph = read_graph(document.at("graph")),
                      .training = read_saved_training(
                          to_setting(document.value("training", Json::object()), "training")),
                      .notes = document.value("notes", Names()),
                      .retrained_as = document.value("retrained_as", Names()),
                      .omissions = document.value("omissions", std::vector<Omission>())};
  migrate_notes(model);
  model.training.unusable = document.value("unusable", model.training.unusable);
  model.outputs = model.graph.outputs;
  model.output = request.choose_output(model.outputs);
  model.graph.outputs = {model.outputs[model.output]};
  model.graph = needed_for_first_output(std::move(model.graph));
  model.output_shape = output_shape(model.graph);
  if (document.value("scalar_output", false) && model.output_shape == Shape{1})
    model.output_shape.clear();
  return model;
}

}  // namespace

bool is_own_format(const Json& document) {
  return document.is_object() && document.value("format", Json()) == format_name;
}

ImportedModel import_own_format(const Json& document, const ModelRequest& request) {
  ImportedModel model =
      expecting("a whole deepassay model", [&] { return read_document(document, request); });
  const Path path = request.weights.value_or(weights_beside(request.path));
  const Bytes weights = read_unpacked(path);
  // Weights that the user names explicitly skip the checksum, and only have to fit.
  if (!request.weights && document.contains("weights_checksum") &&
      document.at("weights_checksum") != digest_of(weights.view())) {
    throw InputError(
        "{} is damaged or belongs to another model; to use it anyway, name it as 'weights'",
        path.string());
  }
  model.weights = naming_errors(path.string(), [&] { return parse_safetensors(weights); });
  return model;
}

void require_own_format_name(const Path& path) {
  if (path.extension() != ".json")
    throw InputError("{}: a model's name must end in .json", path.string());
}

void require_room_for_model(const Path& path) {
  require_own_format_name(path);
  for (const Path& file : {path, weights_beside(path)}) {
    if (unrecorded_checksum(path).is_null() || is_input(file)) require_replaceable(file);
  }
}

void save_own_format(const ImportedModel& model, const Path& path) {
  require_own_format_name(path);
  const std::string weights = to_safetensors(model.weights);
  Json document{{"format", format_name},
                {"format_version", model_format_version},
                {"weights_checksum", digest_of(weights)},
                {"training", describe_saved_training(model.training)},
                {"notes", model.notes},
                {"graph", model.graph}};
  if (!model.training.unusable.empty()) document["unusable"] = model.training.unusable;
  if (!model.retrained_as.empty()) document["retrained_as"] = model.retrained_as;
  if (!model.omissions.empty()) document["omissions"] = model.omissions;
  if (model.output_shape.empty()) document["scalar_output"] = true;
  for (std::size_t i = 0; i < model.graph.layers.size(); ++i) {
    const Layer& layer = model.graph.layers[i];
    Json& json = document["graph"]["layers"][i];
    json.erase("pretrained");
    if (layer.owner != layer.name) json["owner"] = layer.owner;
  }
  // Equal weights show that the file is this same model, saved before outputs were recorded.
  if (unrecorded_checksum(path) == document.at("weights_checksum") && !is_input(path)) {
    write_output(weights_beside(path), weights);
    adopt_output(path);
  }
  write_outputs({{weights_beside(path), weights}, {path, to_text(document, 1) + "\n"}});
}

}  // namespace deepassay
