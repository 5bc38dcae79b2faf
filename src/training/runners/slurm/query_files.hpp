// A trial's queries can be large, so they reach a task in binary files beside its order.
#pragma once

#include "core/files.hpp"
#include "data/dataset.hpp"

namespace deepassay::cluster {

/// Throws RunError if the file cannot be written.
void write_query(const NamedSet& query, const Path& folder);

/// The query gets the preprocessing of `test`. Throws InputError if its file cannot be read, and
/// RunError if it is damaged.
NamedSet read_query(const std::string& name, const Path& folder, const Dataset& test);

}  // namespace deepassay::cluster
