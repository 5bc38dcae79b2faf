#pragma once

#include "model/graph.hpp"

namespace deepassay {

/// The graph of `[{TYPE: {FIELD: VALUE, ...}}, ...]`, where `activation` and `frozen` count as
/// fields. It is for the engine's own test and benchmark, which build without the project file's
/// reader. Throws InputError.
Graph sequential_graph(const Shape& input, const Json& layers,
                       Layout layout = Layout::channels_last);

}  // namespace deepassay
