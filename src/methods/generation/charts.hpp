#pragma once

#include "methods/generation/result.hpp"

namespace deepassay::generation {

/// Writes a rate in percent, with a decimal if it would otherwise round to nothing.
std::string rate_text(double rate);

/// Draws a square for each cell. More inputs make it larger, and more failures make it redder.
report::Chart map_chart(const MappingResult& result, const MapSummary& map,
                        const std::string& caption, std::span<const MapCell> targets);

/// Draws the feature map in characters, for the terminal.
report::Verbatim map_sketch(const MappingResult& result, const MapSummary& map);

/// The layout must not be empty.
report::Chart layout_chart(const TargetSummary& target);

}  // namespace deepassay::generation
