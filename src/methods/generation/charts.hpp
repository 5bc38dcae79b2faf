#pragma once

#include "methods/generation/result.hpp"

namespace deepassay::generation {

/// Writes a rate in percent, with a decimal if it would otherwise round to nothing.
std::string rate_text(double rate);

/// Draws a square for each cell. It is the larger the more inputs the cell has, and the redder the
/// more of them fail.
report::Chart map_chart(const MappingResult& result, const MapSummary& map,
                        const std::string& caption, std::span<const MapCell> targets);

/// Draws the same in characters, for the terminal.
report::Verbatim map_sketch(const MappingResult& result, const MapSummary& map);

/// The layout must not be empty.
report::Chart layout_chart(const TargetSummary& target);

}  // namespace deepassay::generation
