#include "project/sections/model_section.hpp"

#include <algorithm>
#include <map>

#include "core/registry.hpp"
#include "importers/fields.hpp"
#include "importers/terms.hpp"
#include "model/builder.hpp"
#include "project/keys.hpp"

namespace deepassay {
namespace {

/// This limit bounds the time for building the graph, which looks layers up by name.
constexpr std::size_t max_layers = 2000;

/// One item of `layers:` as a type and a map of options, however it was written.
struct LayerItem {
  const LayerType* type = nullptr;
  Setting options;

  explicit LayerItem(const Setting& item) : options{Setting::Kind::map, "", "", {}, item.place} {
    const Setting* typed = item.is_map() ? item.find("type") : &item;
    if (typed == nullptr && item.entries().size() != 1) {
      item.fail("write a layer as 'TYPE: {{OPTION: VALUE, ...}}'");
    }
    const std::string& name = typed != nullptr ? typed->text() : item.entries()[0].name;
    type = item.placing_errors([&] { return &layer_type(name); });
    const Setting& given = typed != nullptr ? item : item.entries()[0];
    if (given.is_map()) {
      options.children = given.children;
      std::erase_if(options.children, [](const Setting& entry) { return entry.name == "type"; });
    } else if (&given != &item && !given.is_null()) {
      // A bare value is the inputs of a merge, or else the first field.
      if (!type->merges() && type->fields.empty()) given.fail("{} takes no value", type->name);
      options.children = {given};
      options.children[0].name = type->merges() ? "inputs" : type->fields[0].name;
    }
    // Keras' Activation layer calls its function "activation".
    Setting* function =
        type->name == "activation" ? find_named(options.children, "activation") : nullptr;
    if (function != nullptr) function->name = "function";
    Names keys = names_of(type->fields);
    keys.insert(keys.end(), {"name", "inputs", "activity_regularizer"});
    if (type->has_activation) keys.emplace_back("activation");
    options.allow_only(keys);
  }

  Json fields() const {
    Json given = Json::object();
    for (const Field& field : type->fields) {
      if (options.find(field.name) != nullptr || field.fallback.is_null())
        given[std::string(field.name)] = read_field(*type, field, options.at(field.name));
    }
    return given;
  }
};

class ListReader {
 public:
  ListReader(const Setting& model, Layout layout, const std::vector<GraphInput>& inputs)
      : model_(model), builder_(layout), previous_(inputs[0].name) {
    for (const GraphInput& input : inputs) {
      ends_[input.name] =
          model.placing_errors([&] { return builder_.add_input(input.name, input.shape); });
      unread_.push_back(input.name);
    }
  }

  void add(const LayerItem& item) {
    NewLayer wanted{{name_for(item), item.type->name, {}, item.fields()}};
    const Setting* inputs = item.options.find("inputs");
    if (inputs == nullptr) wanted.layer.inputs = {take(previous_)};
    for (const Setting& input : inputs != nullptr ? inputs->items() : std::span<const Setting>()) {
      if (!ends_.contains(input.text()))
        input.fail("{}", unknown_name("input or earlier layer", input.text(), known()));
      wanted.layer.inputs.push_back(take(input.text()));
    }
    const Setting* activation =
        item.type->has_activation ? item.options.find("activation") : nullptr;
    if (activation != nullptr)
      wanted.activation["function"] = read_term(*activation, activation_terms(), "activation");
    if (const Setting* penalty = item.options.find("activity_regularizer"))
      wanted.layer.activity = read_activity_penalty(*penalty);
    previous_ = wanted.layer.name;
    ends_[previous_] = model_.placing_errors([&] { return builder_.add(wanted).outputs[0]; });
    unread_.push_back(previous_);
  }

  Graph finish() const {
    if (unread_.size() > 1) {
      model_.fail("nothing reads {}; name it under 'inputs' of a later layer, or remove it",
                  quote(unread_[0]));
    }
    Graph graph = model_.placing_errors([&] { return builder_.finish(ends_.at(previous_)); });
    if (parameter_count(graph) == 0) model_.fail("it has nothing to train; add a dense layer");
    return graph;
  }

 private:
  /// Unnamed layers are called as in Keras: dense, dense_1, ...
  std::string name_for(const LayerItem& item) const {
    if (const Setting* given = item.options.find("name")) {
      if (ends_.contains(given->text()))
        given->fail("{} is taken; choose another", quote(given->text()));
      if (given->text().empty() || given->text().find('/') != std::string::npos) {
        given->fail("a name may not be empty or hold '/'");
      }
      return given->text();
    }
    std::string name(item.type->name);
    for (int number = 1; ends_.contains(name); ++number) {
      name = fmt::format("{}_{}", item.type->name, number);
    }
    return name;
  }

  std::string take(const std::string& name) {
    std::erase(unread_, name);
    return ends_.at(name);
  }

  Names known() const {
    Names names;
    for (const auto& [name, end] : ends_) names.push_back(name);
    return names;
  }

  const Setting& model_;
  GraphBuilder builder_;
  std::string previous_;
  /// For each name that users know, the node that gives its result.
  std::map<std::string, std::string> ends_;
  Names unread_;
};

/// Grey images and sound are usually saved without the channel axis that layers need.
Shape default_input(Shape sample, const LayerType& first_layer, Layout layout) {
  if (sample.size() == first_layer.traits.axes) {
    sample.insert(layout == Layout::channels_first ? sample.begin() : sample.end(), 1);
  }
  return sample;
}

Graph read_inputs(const Setting& model) {
  Graph graph;
  if (model.is_list()) return graph;
  check_keys(model, keys_of("model (as layers)"));
  const Setting* layout = model.find("layout");
  if (layout != nullptr && layout->word({"channels_last", "channels_first"}) == "channels_first") {
    graph.layout = Layout::channels_first;
  }
  if (const Setting* input = model.find("input")) graph.inputs.push_back({"input", input->shape()});
  if (const Setting* inputs = model.find("inputs")) {
    if (!graph.inputs.empty()) inputs->fail("'input' is set too; keep one of them");
    for (const Setting& input : inputs->entries()) {
      if (input.name.find('/') != std::string::npos) input.fail("a name may not hold '/'");
      graph.inputs.push_back({input.name, input.shape()});
    }
  }
  return graph;
}

}  // namespace

bool names_model_file(const Setting& model) {
  return model.is_scalar() || (model.is_map() && model.find("file") != nullptr);
}

std::map<std::string, double> read_constants(const Setting& model) {
  std::map<std::string, double> values;
  if (const Setting* constants = model.is_map() ? model.find("constants") : nullptr) {
    for (const Setting& input : constants->entries()) values[input.name] = input.number();
  }
  return values;
}

ModelRequest read_model_request(const Setting& model, const Path& folder) {
  ModelRequest request{.path = folder / (model.is_map() ? model.at("file") : model).text()};
  if (model.is_map()) {
    check_keys(model, keys_of("model"));
    if (const Setting* weights = model.find("weights")) request.weights = folder / weights->text();
    if (const Setting* output = model.find("output")) request.output = output->text();
    request.constants = read_constants(model);
  }
  return request;
}

ImportedModel read_model_file(const Setting& model, const Path& folder,
                              const SampleShapes& samples) {
  ModelRequest request = read_model_request(model, folder);
  request.samples = samples;
  return load_model(request);
}

Graph read_listed_model(const Setting& model, const SampleShapes& samples) {
  Graph graph = read_inputs(model);
  const Setting& layers = model.is_list() ? model : model.at("layers");
  if (!layers.is_list() || layers.items().empty() || layers.items().size() > max_layers) {
    layers.fail("expected a list of 1 to {} layers", max_layers);
  }
  if (graph.inputs.empty()) {
    const LayerItem first(layers.items()[0]);
    graph.inputs.push_back({"input", default_input(samples({0, "input"}).value_or(Shape()),
                                                   *first.type, graph.layout)});
  }
  ListReader reader(model, graph.layout, graph.inputs);
  for (const Setting& item : layers.items()) reader.add(LayerItem(item));
  return reader.finish();
}

}  // namespace deepassay
