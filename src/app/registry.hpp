// Everything that deepassay can do.
#pragma once

#include <span>
#include <string_view>

#include "methods/method.hpp"

namespace deepassay::app {

/// In the order of --help and of the report's sections.
const std::vector<Method>& methods();

/// The methods' commands and all others.
const std::vector<Command>& commands();

/// Returns the command or subcommand that `words` name, or null.
const Command* find_command(std::span<const std::string> words);

/// Every kind of result, each once.
const std::vector<ResultKind>& result_kinds();
/// Returns null for a kind that is not known.
const ResultKind* find_kind(std::string_view name);

/// A context that checks the sections of all methods whenever it opens a project.
Context make_context(Arguments arguments, std::function<Arguments(const Names&)> parse);

/// Throws InputError if the project file has a section that nothing reads.
void check_section_names(const Setting& file);

}  // namespace deepassay::app
