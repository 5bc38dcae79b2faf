#include "project/sections/starting_point.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

namespace deepassay {
namespace {

using Chosen = std::set<std::string>;

/// A pattern is a layer's own name, that of a model or module that holds it, or has * and ?.
bool matches(const std::string& pattern, const std::string& name) {
  return name == pattern || name.starts_with(pattern + "/") || name.starts_with(pattern + ".") ||
         fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

Names owners_of(const Graph& graph) {
  Names owners;
  for (const Layer& layer : graph.layers) {
    if (layer.name == layer.owner) owners.push_back(layer.owner);
  }
  return owners;
}

Names find_layers(const Setting& pattern, const Names& owners) {
  Names found;
  std::ranges::copy_if(owners, std::back_inserter(found),
                       [&](const std::string& name) { return matches(pattern.text(), name); });
  if (found.empty()) pattern.fail("{}", unknown_name("layer", pattern.text(), owners));
  return found;
}

}  // namespace

Chosen choose_layers(const Setting& setting, const Graph& graph) {
  const Names owners = owners_of(graph);
  if (setting.is("none")) return {};
  if (setting.is_map()) {
    setting.allow_only({"up_to"});
    return {owners.begin(),
            std::ranges::find(owners, find_layers(setting.at("up_to"), owners).back()) + 1};
  }
  Chosen chosen;
  for (const Setting& pattern : setting.items()) {
    for (const std::string& name : find_layers(pattern, owners)) chosen.insert(name);
  }
  return chosen;
}

void set_starting_point(const Setting& training, bool has_file, Graph& graph, Names& warnings) {
  const Setting* start = training.find("start");
  const Setting* freeze = training.find("freeze");
  const Setting* reinitialize = training.find("reinitialize");
  const bool from_file =
      start != nullptr && (start->is_map() || start->word({"fresh", "file"}) == "file");
  if (from_file && !has_file) start->fail("the model is a list of layers, which has no weights");
  if (reinitialize != nullptr && !from_file)
    reinitialize->fail("it makes exceptions to 'start: file', which is missing");
  const Chosen frozen = freeze != nullptr ? choose_layers(*freeze, graph) : Chosen();
  const Chosen fresh = reinitialize != nullptr ? choose_layers(*reinitialize, graph) : Chosen();
  for (Layer& layer : graph.layers) {
    if (freeze != nullptr) layer.frozen = frozen.contains(layer.owner);
    layer.pretrained = has_file && (from_file || layer.frozen) && !fresh.contains(layer.owner);
  }
  bool trains = false;
  Names stuck;
  for (const auto& [name, layer, spec] : parameters_of(graph)) {
    trains = trains || spec.trainable;
    if (layer->frozen && !layer->pretrained) stuck.push_back(layer->owner);
  }
  if (!trains && has_file) {
    training.fail(
        "no layer of the model is left to train; set 'freeze' to fewer layers, or to none");
  }
  if (!trains) training.fail("every layer is frozen");
  if (!stuck.empty())
    warnings.push_back(fmt::format("layer {} is frozen at random weights", quote(stuck[0])));
}

}  // namespace deepassay
