#pragma once

#include <set>

#include "formats/setting.hpp"
#include "model/graph.hpp"

namespace deepassay {

/// Applies the keys start, freeze and reinitialize of `training:`, which say which layers train and
/// which start from the model file's weights. Throws InputError if they do not fit the model.
void set_starting_point(const Setting& training, bool has_file, Graph& graph, Names& warnings);

/// Reads a list of patterns, `none`, or {up_to: LAYER}, which means all layers from the input to
/// that one. Throws InputError if the setting has another form or names no layer of the model.
std::set<std::string> choose_layers(const Setting& setting, const Graph& graph);

}  // namespace deepassay
