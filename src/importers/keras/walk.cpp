// Follows the connections of Sequential, functional and nested models.
#include <fmt/ranges.h>

#include <cctype>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay::keras {
namespace {

std::string snake_case(const std::string& name) {
  const auto is_lower = [&](std::size_t at) {
    return std::islower(static_cast<unsigned char>(name[at])) != 0;
  };
  std::string snake;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool upper = std::isupper(static_cast<unsigned char>(name[at])) != 0;
    if (at > 0 && upper && (is_lower(at - 1) || is_lower(at + 1))) snake += '_';
    snake += name[at];
  }
  return to_lower(snake);
}

const Json& layers_of(const Json& model) {
  const Json& config = model.at("config");
  return config.is_array() ? config : config.at("layers");
}

bool is_model(const Json& layer) {
  const Json& name = layer.at("class_name");
  return (name == "Sequential" || name == "Functional" || name == "Model") && !is_custom(layer);
}

/// Recognises Keras 2's [layer, call, output], which may be followed by the call's keywords.
bool is_old_reference(const Json& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
         value[1].is_number_integer();
}

/// Rewrites each tensor as {"tensor": [layer, call, output]}, and extracts Keras 2's keywords.
Json with_references(const Json& value, Json* keywords = nullptr) {
  if (is_old_reference(value)) {
    if (keywords != nullptr && value.size() == 4) *keywords = with_references(value[3]);
    if (value[0] == "_CONSTANT_VALUE") return value[2];
    return {{"tensor", Json::array({value[0], value[1], value[2]})}};
  }
  if (!value.is_structured()) return value;
  if (value.is_object() && value.value("class_name", Json()) == "__keras_tensor__")
    return {{"tensor", value.at("config").at("keras_history")}};
  if (value.is_object() && value.value("class_name", Json()) == "__tuple__")
    return with_references(
        value.contains("items") ? value.at("items") : value.at("config").at("value"), keywords);
  Json converted = value;
  for (Json& child : converted) child = with_references(child, keywords);
  return converted;
}

/// Dictionaries are flattened in the order of their keys.
template <class Value>
void find_tensors(Value& value, std::vector<Value*>& found) {
  if (value.is_object() && value.contains("tensor")) {
    found.push_back(&value.at("tensor"));
  } else if (value.is_object()) {
    std::map<std::string, Value*> sorted;
    for (auto item = value.begin(); item != value.end(); ++item) sorted[item.key()] = &*item;
    for (const auto& [key, child] : sorted) find_tensors(*child, found);
  } else if (value.is_array()) {
    for (Value& child : value) find_tensors(child, found);
  }
}

template <class Value>
std::vector<Value*> tensor_slots(Value& value) {
  std::vector<Value*> found;
  find_tensors(value, found);
  return found;
}

/// Returns the call as [arguments, keywords].
Json read_call(const Json& node) {
  if (node.is_object() && node.contains("args"))
    return Json::array({with_references(node.at("args")), with_references(node.at("kwargs"))});
  Json keywords = Json::object();
  const Json first = with_references(node, &keywords);
  return Json::array({Json::array({first}), keywords});
}

std::optional<Shape> declared_shape(const Json& layer) {
  const Json& config = layer.at("config");
  if (layer.at("class_name") == "Sequential" && !layers_of(layer).empty()) {
    if (std::optional<Shape> first = declared_shape(layers_of(layer).at(0))) return first;
  }
  for (const Json& batch :
       {config.is_object() ? config.value("batch_shape", config.value("batch_input_shape", Json()))
                           : Json(),
        config.is_object() ? config.value("build_input_shape", Json()) : Json()}) {
    const Json lengths = with_references(batch);
    if (!lengths.is_array() || lengths.empty()) continue;
    Shape shape;
    for (std::size_t i = 1; i < lengths.size(); ++i)
      shape.push_back(lengths[i].is_number_unsigned() ? lengths[i].get<std::int64_t>() : -1);
    return shape;
  }
  return std::nullopt;
}

/// A walk translates one call of a model; a nested model gets its own walk for each call.
class Walk {
 public:
  Walk(const Json& model, LayerPlace place, Translation& translation, std::size_t& calls)
      : model_(model), place_(std::move(place)), translation_(translation), calls_(calls) {
    if (!is_model(model)) {
      throw InputError(
          "it is the subclassed model {}, whose layers are joined by Python code; rebuild it with "
          "the functional API, or export it to ONNX",
          quote(model.at("class_name").get<std::string>()));
    }
    const Json& config = model.at("config");
    // In Keras 3 each layer's own flag decides, also inside a frozen model.
    if (!translation.version.is_3 && config.is_object() && !config.value("trainable", true))
      place_.frozen = true;
    std::map<std::string, int> uses;
    for (const Json& layer : layers_of(model)) add_entry(layer, uses);
    if (model.at("class_name") == "Sequential") {
      chain_entries();
    } else {
      inputs_ = with_references(config.at("input_layers"));
      outputs_ = with_references(config.at("output_layers"));
      find_first_calls();
    }
  }

  std::vector<DeclaredInput> declared_inputs() const {
    std::vector<DeclaredInput> declared;
    for (const Json* input : tensor_slots(inputs_)) {
      const LayerEntry& entry = entries_[key_of(*input).first];
      const bool sequential = model_.at("class_name") == "Sequential";
      declared.push_back(
          {declared.size(), entry.name, declared_shape(sequential ? model_ : *entry.layer)});
    }
    return declared;
  }

  Names output_names() const {
    Names names;
    for (const Json* output : tensor_slots(outputs_)) names.push_back(output->at(0));
    if (!outputs_.is_object() || outputs_.size() != names.size() || outputs_.contains("tensor"))
      return names;
    names.clear();
    for (const auto& [key, value] : outputs_.items()) names.push_back(key);
    std::ranges::sort(names);
    return names;
  }

  void feed(const Names& values) {
    const std::vector<Json*> inputs = tensor_slots(inputs_);
    if (inputs.size() != values.size())
      throw InputError("a model of {} is given {}", count_of(inputs.size(), "input"),
                       values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Key key = key_of(*inputs[i]);
      results_[key] = {as_declared(entries_[key.first], values[i])};
    }
  }

  /// Adds the layers that this output needs, without recursion: models can be thousands deep.
  std::string output(std::size_t index) {
    const Json& reference = *tensor_slots(outputs_).at(index);
    std::vector<Key> pending{key_of(reference)};
    std::set<Key> entered;
    while (!pending.empty()) {
      const Key key = pending.back();
      if (results_.contains(key)) {
        pending.pop_back();
      } else if (!entered.insert(key).second) {
        results_[key] = run(key);
      } else {
        const std::vector<Json*> needed = tensor_slots(entries_[key.first].calls.at(key.second));
        for (const Json* slot : std::views::reverse(needed)) pending.push_back(key_of(*slot));
      }
    }
    return value_of(reference);
  }

 private:
  struct LayerEntry {
    const Json* layer;
    std::string name;
    std::string group;
    Json calls = Json::array();
    /// Some Keras versions count the construction of a nested model as its call 0.
    std::size_t first_call = 0;
  };
  /// A key holds the indices of a layer entry and of one of its calls.
  using Key = std::pair<std::size_t, std::size_t>;

  /// Keras casts the value of an input to that input's declared type.
  std::string as_declared(const LayerEntry& input, const std::string& value) {
    if (input.layer->at("class_name") != "InputLayer") return value;
    const std::string type = to_text(input.layer->at("config").value("dtype", Json()));
    const bool is_bool = type.find("bool") != std::string::npos;
    if (!is_bool && type.find("int") == std::string::npos) return value;
    return translation_.builder.add(input.name + "/cast", "cast", {value},
                                    {{"to", is_bool ? "bool" : "integer"}});
  }

  void add_entry(const Json& layer, std::map<std::string, int>& uses) {
    if (layer.at("class_name") == "AddLoss")
      translation_.omit({"add_loss", "the term that add_loss() puts into the loss"});
    const std::string snake = snake_case(layer.at("class_name"));
    const int use = uses[snake]++;
    const Json& config = layer.at("config");
    LayerEntry entry{&layer,
                     layer.value("name", config.is_object() ? config.value("name", snake) : snake),
                     use == 0 ? snake : fmt::format("{}_{}", snake, use)};
    for (const Json& node : layer.value("inbound_nodes", Json::array()))
      entry.calls.push_back(read_call(node));
    if (!indices_.emplace(entry.name, entries_.size()).second)
      throw InputError("two of its layers are named {}", quote(entry.name));
    entries_.push_back(std::move(entry));
  }

  void chain_entries() {
    if (entries_.empty() || entries_[0].layer->at("class_name") != "InputLayer") {
      std::string name = "input";
      while (indices_.contains(name)) name += "_";
      for (auto& [key, index] : indices_) ++index;
      indices_[name] = 0;
      entries_.insert(entries_.begin(), {&model_, name});
    }
    const auto reference = [&](std::size_t index) {
      return Json{{"tensor", Json::array({entries_[index].name, 0, 0})}};
    };
    for (std::size_t i = 1; i < entries_.size(); ++i)
      entries_[i].calls =
          Json::array({Json::array({Json::array({reference(i - 1)}), Json::object()})});
    inputs_ = reference(0);
    outputs_ = reference(entries_.size() - 1);
  }

  void find_first_calls() {
    std::vector<Json*> references = tensor_slots(outputs_);
    for (LayerEntry& entry : entries_) find_tensors(entry.calls, references);
    for (const Json* reference : references) {
      LayerEntry& entry = entries_[index_of(*reference)];
      if (is_model(*entry.layer) && reference->at(1) == entry.calls.size()) entry.first_call = 1;
    }
  }

  std::size_t index_of(const Json& reference) const {
    const auto found = indices_.find(reference.at(0).get<std::string>());
    if (found == indices_.end())
      throw InputError("it refers to a layer {} that it lacks", quote(to_text(reference.at(0))));
    return found->second;
  }

  static std::size_t number_in(const Json& reference, std::size_t place) {
    if (!reference.at(place).is_number_integer() || reference[place] < 0)
      throw InputError("its connections are damaged");
    return reference[place].get<std::size_t>();
  }

  Key key_of(const Json& reference) const {
    const std::size_t index = index_of(reference);
    return {index, number_in(reference, 1) - entries_[index].first_call};
  }

  std::string value_of(const Json& reference) const {
    const auto found = results_.find(key_of(reference));
    if (found == results_.end() || number_in(reference, 2) >= found->second.size())
      throw InputError("its layers form a loop, or read an output that does not exist");
    return found->second[number_in(reference, 2)];
  }

  Call make_call(const Key& key) const {
    const LayerEntry& entry = entries_[key.first];
    Json resolved = entry.calls.at(key.second);
    for (Json* slot : tensor_slots(resolved)) *slot = value_of(*slot);
    const Json module = entry.layer->value("module", Json());
    Call call{entry.layer->at("class_name"),
              module.is_string() ? module.get<std::string>() : "",
              entry.layer->at("config"),
              resolved.at(0),
              resolved.at(1),
              place_};
    call.place.names.push_back(entry.name);
    call.place.positions.push_back(key.first);
    call.place.group += (place_.group.empty() ? "layers/" : "/layers/") + entry.group;
    // Keras 3 overrides this keyword in training.
    const Json training =
        translation_.version.is_3 ? Json() : call.keywords.value("training", Json());
    if (training == false) call.place.inference_only = true;
    if (training == true) call.place.always_trains = true;
    call.is_custom = is_custom(*entry.layer);
    call.identity = to_text(entry.layer->value("shared_object_id", Json(call.place.positions)));
    return call;
  }

  Names run(const Key& key) {
    if (++calls_ > max_nodes) throw InputError("it has more than the limit of {} nodes", max_nodes);
    const Call call = make_call(key);
    const Json& layer = *entries_[key.first].layer;
    if (!is_model(layer)) {
      return naming_errors(
          fmt::format("layer {} ({})", quote(call.name()), printable(call.class_name)), [&] {
            return is_operation(call) ? add_operation(call, translation_)
                                      : add_layer(call, translation_);
          });
    }
    Walk nested(layer, call.place, translation_, calls_);
    nested.feed(tensors_in(call.arguments));
    Names outputs = nested.output_names();
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = nested.output(i);
    return outputs;
  }

  const Json& model_;
  LayerPlace place_;
  Translation& translation_;
  std::size_t& calls_;
  std::vector<LayerEntry> entries_;
  std::map<std::string, std::size_t> indices_;
  Json inputs_;
  Json outputs_;
  std::map<Key, Names> results_;
};

}  // namespace

std::string Call::name() const { return fmt::format("{}", fmt::join(place.names, "/")); }

Names tensors_in(const Json& arguments) {
  Names values;
  for (const Json* slot : tensor_slots(arguments)) values.push_back(*slot);
  return values;
}

std::string walk_model(const Json& model, const ModelRequest& request, Translation& translation,
                       ImportedModel& imported) {
  std::size_t calls = 0;
  Walk walk(model, {}, translation, calls);
  Names inputs;
  for (const DeclaredInput& input : walk.declared_inputs())
    inputs.push_back(translation.builder.add_input(input.name, request.settle(input)));
  walk.feed(inputs);
  imported.outputs = walk.output_names();
  imported.output = request.choose_output(imported.outputs);
  return walk.output(imported.output);
}

}  // namespace deepassay::keras
