// The registry lists every method, command and kind of result.
#pragma once

#include <span>
#include <string_view>

#include "methods/method.hpp"

namespace deepassay::app {

/// Returns the methods in the order of the report's sections.
const std::vector<Method>& methods();

/// The commands that answer one of the user's questions.
struct CommandGroup {
  std::string title;
  Names commands;
};

/// Returns the groups of --help, which has what most people need first. Each command is in one.
const std::vector<CommandGroup>& command_groups();

/// Returns the methods' commands and all other commands.
const std::vector<Command>& commands();

/// Returns the command or subcommand that `words` name, or null.
const Command* find_command(std::span<const std::string> words);

/// Returns every user-facing command and subcommand, keyed by a path such as "deepassay stats
/// kill".
Keyed<const Command*> command_paths();

/// Returns every kind of result, without duplicates.
const std::vector<ResultKind>& result_kinds();
/// Returns null for a kind that is not known.
const ResultKind* find_kind(std::string_view name);
/// Throws InputError for an unknown kind.
const ResultKind& get_kind(std::string_view name);

/// The keys of every section of the project file.
std::vector<SectionKeys> all_project_keys();

/// A context that checks the sections of all methods whenever it opens a project.
Context make_context(Arguments arguments, std::function<Arguments(const Names&)> parse);

}  // namespace deepassay::app
