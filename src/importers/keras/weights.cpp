// Finds each layer's arrays in Keras' two layouts of a weights file.
#include <cmath>

#include "core/error.hpp"
#include "importers/keras/translation.hpp"

namespace deepassay::keras {
namespace {

/// Maps each wanted layer to the paths of its HDF5 data sets.
using Paths = std::map<const PendingWeights*, Names>;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// In Keras 3's layout, groups are named by class and arrays are numbered.
Paths find_numbered(const Hdf5& file, const std::vector<PendingWeights>& wanted) {
  std::map<std::string, std::string> paths;
  for (const std::string& path : file.names()) {
    // Keras 2.13 to 2.15 spell some groups differently, and on Windows put backslashes in them.
    const std::string usual =
        replaced(replaced(path, "\\", "/"), "_layer_checkpoint_dependencies", "layers");
    paths[replaced(usual, "/_", "/")] = path;
  }
  Paths found;
  for (const PendingWeights& layer : wanted) {
    Names& own = found[&layer];
    for (const std::string& group : layer.groups) {
      for (int index = 0;; ++index) {
        const auto path = paths.find(fmt::format("{}/{}/{}", layer.place.group, group, index));
        if (path == paths.end()) break;
        own.push_back(path->second);
      }
    }
  }
  return found;
}

/// Reads a list attribute, which Keras splits into pieces when it is long.
Names listed(const Hdf5& file, const std::string& group, const std::string& attribute) {
  Names all = file.texts(group, attribute);
  for (int piece = 0;; ++piece) {
    const Names more = file.texts(group, attribute + std::to_string(piece));
    if (more.empty()) return all;
    all.insert(all.end(), more.begin(), more.end());
  }
}

bool share_out_by_name(const Names& paths, std::size_t prefix,
                       const std::vector<const PendingWeights*>& layers, Paths& found) {
  for (const PendingWeights* layer : layers) {
    Names& own = found[layer];
    std::ranges::copy_if(paths, std::back_inserter(own), [&](const std::string& path) {
      return path.find("/" + layer->place.names.back() + "/", prefix) != std::string::npos;
    });
    if (own.size() != layer->parameters.size()) return false;
  }
  return true;
}

/// Keras lists a nested model's trainable arrays first.
void share_out_by_order(const Names& paths, std::vector<const PendingWeights*> layers,
                        Paths& found) {
  std::ranges::sort(layers, {}, [](const PendingWeights* layer) { return layer->place.positions; });
  for (const PendingWeights* layer : layers) found[layer].clear();
  auto next = paths.begin();
  for (const bool trainable : {true, false}) {
    for (const PendingWeights* layer : layers) {
      for (const ParameterSpec& spec : layer->parameters) {
        if (spec.trainable == trainable && next != paths.end()) found[layer].push_back(*next++);
      }
    }
  }
  if (next != paths.end())
    throw InputError("the weights of {} do not match its layers", quote(layers[0]->place.names[0]));
}

/// In the older layout, each outermost layer has a group under its own name.
Paths find_named_groups(const Hdf5& file, const std::vector<PendingWeights>& wanted) {
  const std::string root = file.has_group("model_weights") ? "model_weights/" : "";
  Names groups = listed(file, root.substr(0, root.size() - 1), "layer_names");
  std::erase_if(
      groups, [&](const auto& name) { return listed(file, root + name, "weight_names").empty(); });
  std::map<std::size_t, std::vector<const PendingWeights*>> outermost;
  for (const PendingWeights& layer : wanted) outermost[layer.place.positions[0]].push_back(&layer);
  // As in Keras, layers are matched by order if the model was rebuilt with other names.
  const bool by_order = std::ranges::any_of(wanted, [&](const PendingWeights& layer) {
    return std::ranges::count(groups, layer.place.names[0]) == 0;
  });
  if (by_order && groups.size() != outermost.size()) {
    throw InputError("its weights are for {}, but its architecture has {} with weights",
                     count_of(groups.size(), "layer"), outermost.size());
  }
  Paths found;
  std::size_t index = 0;
  for (const auto& [position, layers] : outermost) {
    const std::string group = root + (by_order ? groups[index++] : layers[0]->place.names[0]);
    Names paths = listed(file, group, "weight_names");
    for (std::string& path : paths) path.insert(0, group + "/");
    if (layers[0]->place.names.size() == 1) {
      found[layers[0]] = paths;
    } else if (!share_out_by_name(paths, group.size(), layers, found)) {
      share_out_by_order(paths, layers, found);
    }
  }
  return found;
}

/// A Normalization layer keeps its statistics as fields, so retraining cannot change them.
void keep_statistics(const std::string& first_use, Translation& translation) {
  for (const Layer& layer : translation.builder.graph().layers) {
    if (layer.name != first_use && layer.shares != first_use) continue;
    for (const std::string field : {"mean", "variance"}) {
      const std::vector<float> values =
          translation.weights.at(layer.parameter_name(field)).to_floats();
      if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw InputError("the {} of layer {} is not finite", field, quote(layer.name));
      translation.builder.layer(layer.name).fields[field] = values;
    }
  }
}

}  // namespace

void load_weights(const Hdf5& file, Translation& translation) {
  const bool is_older = file.has_group("model_weights") || !listed(file, "", "layer_names").empty();
  Paths found = is_older ? find_named_groups(file, translation.wanted)
                         : find_numbered(file, translation.wanted);
  for (const PendingWeights& layer : translation.wanted) {
    const Names& paths = found[&layer];
    if (paths.size() != layer.parameters.size()) {
      throw InputError("layer {} needs {}, but the weights file has {} for it", quote(layer.layer),
                       count_of(layer.parameters.size(), "array"), paths.size());
    }
    for (std::size_t i = 0; i < paths.size(); ++i) {
      const std::string name = layer.layer + "/" + layer.parameters[i].name;
      translation.weights[name] = file.read(paths[i]);
      translation.stored.push_back({.place = paths[i], .parameters = {name}});
    }
    if (layer.parameters[0].name == "mean") keep_statistics(layer.layer, translation);
  }
}

}  // namespace deepassay::keras
