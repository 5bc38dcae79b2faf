#pragma once

#include "methods/method.hpp"

namespace deepassay::generation {

/// Adds the tables of slices and of doubtful labels, which describe the result that is replaced.
void plan_map_tables(OutputPlan& plan);

Method map_method();
/// This method owns the section `generation:`, which `map` and `strengthen` read too.
Method generate_method();

}  // namespace deepassay::generation
