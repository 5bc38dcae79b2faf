#include "subject/model_section.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/registry.hpp"
#include "subject/terms.hpp"

namespace deepassay {
namespace {

constexpr std::size_t max_layers = 2000;

Json read_initializer(const Setting& setting) {
  const Setting& name = setting.is_map() ? setting.at("name") : setting;
  Json initializer{{"name", read_term(name, initializer_terms(), "initializer")}};
  for (const Setting& argument : setting.children) {
    if (&argument != &name) initializer[argument.name] = argument.number();
  }
  return initializer;
}

Penalty read_regularizer(const Setting& setting) {
  if (setting.is("none")) return {};
  if (!setting.is_map())
    return named_penalty(read_term(setting, regularizer_terms(), "regularizer"));
  setting.allow_only({"l1", "l2"});
  Penalty penalty;
  if (const Setting* l1 = setting.find("l1")) penalty.l1 = l1->non_negative();
  if (const Setting* l2 = setting.find("l2")) penalty.l2 = l2->non_negative();
  return penalty;
}

Json read_field(Field::Kind kind, const Setting& setting) {
  switch (kind) {
    case Field::Kind::count:
      return setting.integer(1);
    case Field::Kind::axis:
      return setting.integer(-8, 8);
    case Field::Kind::fraction:
      return setting.fraction();
    case Field::Kind::positive:
      return setting.positive();
    case Field::Kind::flag:
      return setting.flag();
    case Field::Kind::padding:
      return setting.word({"valid", "same"});
    case Field::Kind::activation:
      return read_term(setting, activation_terms(), "activation");
    case Field::Kind::initializer:
      return read_initializer(setting);
    case Field::Kind::regularizer:
      return read_regularizer(setting);
    case Field::Kind::pair:
      break;
  }
  const Shape pair = setting.shape();
  if (pair.size() > 2) setting.fail("expected one number, or two for rows and columns");
  return Shape{pair.front(), pair.back()};
}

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
      if (!type->merges && type->fields.empty()) given.fail("{} takes no value", type->name);
      options.children = {given};
      options.children[0].name = type->merges ? "inputs" : type->fields[0].name;
    }
    // Keras' Activation layer calls its function "activation".
    Setting* function =
        type->name == "activation" ? find_named(options.children, "activation") : nullptr;
    if (function != nullptr) function->name = "function";
    Names keys = names_of(type->fields);
    keys.insert(keys.end(), {"name", "inputs"});
    if (type->has_activation) keys.emplace_back("activation");
    options.allow_only(keys);
  }

  Json fields() const {
    Json all = Json::object();
    for (const Field& field : type->fields) {
      Json value = field.fallback;
      if (options.find(field.name) != nullptr || value.is_null()) {
        value = read_field(field.kind, options.at(field.name));
      } else if (value.is_string() && value.get<std::string>().starts_with('=')) {
        value = all.at(value.get<std::string>().substr(1));
      }
      all[std::string(field.name)] = value;
    }
    return all;
  }
};

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph graph) : graph_(std::move(graph)), previous_(graph_.inputs[0].name) {
    for (const GraphInput& input : graph_.inputs) ends_[input.name] = input.name;
  }

  void add(const LayerItem& item) {
    Layer layer{name_for(item), std::string(item.type->name), {previous_}, item.fields()};
    layer.owner = previous_ = layer.name;
    if (const Setting* inputs = item.options.find("inputs")) {
      layer.inputs.clear();
      for (const Setting& input : inputs->items()) layer.inputs.push_back(end_of(input));
    }
    graph_.layers.push_back(layer);
    if (item.type->has_activation) {
      const Setting* given = item.options.find("activation");
      const Json function =
          given != nullptr ? read_field(Field::Kind::activation, *given) : Json("linear");
      previous_ = layer.name + "/activation";
      graph_.layers.push_back(
          {previous_, "activation", {layer.name}, {{"function", function}}, layer.name});
    }
    ends_[layer.name] = previous_;
  }

  Graph finish(const Setting& model) {
    graph_.outputs = {previous_};
    Names unused = names_of(graph_.inputs);
    for (const Layer& layer : graph_.layers) {
      for (const std::string& input : layer.inputs) std::erase(unused, input);
      unused.push_back(layer.name);
    }
    if (unused.size() > 1) {
      model.fail("nothing reads {}; name it under 'inputs' of a later layer, or remove it",
                 quote(unused[0].substr(0, unused[0].find('/'))));
    }
    const std::size_t parameters = model.placing_errors([&] { return parameter_count(graph_); });
    if (parameters == 0) model.fail("it has nothing to train; add a dense layer");
    if (parameters > max_parameters) {
      model.fail("it has {} parameters, over the limit of {}", parameters, max_parameters);
    }
    return graph_;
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

  std::string end_of(const Setting& reference) const {
    if (ends_.contains(reference.text())) return ends_.at(reference.text());
    Names known;
    for (const auto& [name, end] : ends_) known.push_back(name);
    reference.fail("{}", unknown_name("input or earlier layer", reference.text(), known));
  }

  Graph graph_;
  std::string previous_;
  /// For each name that users know, the node that gives its result.
  std::map<std::string, std::string> ends_;
};

/// Grey images are usually saved without a channel axis, which image layers need.
Shape default_input(Shape sample, const LayerType& first_layer, Layout layout) {
  if (sample.size() == 2 && first_layer.name.ends_with("2d")) {
    sample.insert(layout == Layout::channels_first ? sample.begin() : sample.end(), 1);
  }
  return sample;
}

Graph read_inputs(const Setting& model) {
  Graph graph;
  if (model.is_list()) return graph;
  model.allow_only({"input", "inputs", "layout", "layers"});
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

Graph read_model(const Setting& model, const std::vector<Shape>& sample_shapes) {
  if (model.is_scalar()) {
    model.fail("this version does not read model files ({}); describe the model under 'layers:'",
               quote(model.text()));
  }
  Graph graph = read_inputs(model);
  const Setting& layers = model.is_list() ? model : model.at("layers");
  if (!layers.is_list() || layers.items().empty() || layers.items().size() > max_layers) {
    layers.fail("expected a list of 1 to {} layers", max_layers);
  }
  if (graph.inputs.empty()) {
    const LayerItem first(layers.items()[0]);
    graph.inputs.push_back(
        {"input", default_input(sample_shapes.at(0), *first.type, graph.layout)});
  }
  GraphBuilder builder(std::move(graph));
  for (const Setting& item : layers.items()) builder.add(LayerItem(item));
  return builder.finish(model);
}

}  // namespace deepassay
