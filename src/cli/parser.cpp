#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "app/execute.hpp"
#include "app/own_commands.hpp"
#include "app/registry.hpp"
#include "core/registry.hpp"

namespace deepassay::cli {
namespace {

CLI::Option& add_option(CLI::App& app, const Option& option) {
  if (option.value.empty()) return *app.add_flag_callback(option.flag, [] {}, option.help);
  CLI::Option& added = *app.add_option(option.flag)
                            ->description(option.help)
                            ->option_text(option.value)
                            ->required(option.is_required);
  if (option.count != Option::Count::one) {
    added.expected(1, -1)->take_all()->allow_extra_args(option.count == Option::Count::many);
    if (option.count != Option::Count::repeated && !added.get_positional()) added.delimiter(',');
  }
  if (!option.choices.empty()) added.check(CLI::IsMember(option.choices));
  if (option.range) added.check(CLI::Range(option.range->first, option.range->second));
  return added;
}

void add_flags(CLI::App& app, const Options& options) {
  for (const Option& option : options) add_option(app, option);
  for (const Option& option : options) {
    CLI::Option& added = *app.get_option(option.flag.substr(0, option.flag.find(',')));
    for (const std::string& other : option.excluded) added.excludes(app.get_option(other));
    for (const std::string& other : option.needed) added.needs(app.get_option(other));
  }
}

void add_commands(CLI::App& app, const std::vector<Command>& commands) {
  app.require_subcommand(0, commands.empty() ? 0 : 1);
  for (const Option& option : common_options()) add_option(app, option).group("COMMON OPTIONS");
  add_option(app, app::list_inputs_option()).group("");
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.help)->footer(command.footer);
    if (command.help.empty()) parser.group("");
    add_flags(parser, command.flags());
    add_commands(parser, command.subcommands);
  }
}

/// Gives a mistyped command a suggestion.
void check_command_names(const std::vector<Command>& commands, std::span<const std::string> words) {
  if (commands.empty() || words.empty() || words[0].starts_with('-')) return;
  check_command_names(get_named(commands, words[0], "command").subcommands, words.subspan(1));
}

/// CLI11 sorts the words by flag before it checks any, so this also works after its errors.
void add_given(const CLI::App& app, Arguments& arguments) {
  for (const CLI::Option* option : app.get_options()) {
    // get_name() is empty for a hidden flag.
    const Names& names = option->get_lnames();
    const std::string name = names.empty() ? option->get_name() : "--" + names[0];
    const int most_values = option->get_items_expected_max();
    for (const std::string& value : option->results()) {
      if (most_values > 1) {
        arguments.given[name].push_back(value);
      } else if (most_values == 0) {
        // A switch may be written as --force=no.
        bool is_on = false;
        arguments.set(name, CLI::detail::lexical_cast(value, is_on) && is_on ? "true" : "false");
      } else if (!value.empty() || option->get_required()) {
        // An empty value, as from a shell variable that is not set, leaves the default.
        arguments.set(name, value);
      }
    }
  }
  for (const CLI::App* command : app.get_subcommands()) {
    arguments.command.push_back(command->get_name());
    add_given(*command, arguments);
  }
}

/// Returns the words for CLI11 in our own spelling, and sets a script's arguments aside.
Names own_words(Arguments& arguments) {
  Names words = arguments.words;
  check_command_names(app::commands(), words);
  const auto first = std::ranges::find_first_of(words, app::commands(), {}, {}, &Command::name);
  const Command* command = first == words.end() ? nullptr : find_named(app::commands(), *first);
  if (command != nullptr && command->translate != nullptr) words = command->translate(words);
  const auto dashes = std::ranges::find(words, "--");
  const auto names_script = [](const std::string& word) {
    return word == "diagnose" || word.starts_with("--from-script") ||
           word.starts_with("--from-module");
  };
  if (dashes != words.end() && std::any_of(words.begin(), dashes, names_script)) {
    arguments.passed_on = {dashes + 1, words.end()};
    words.erase(dashes, words.end());
  }
  return words;
}

}  // namespace

std::optional<Arguments> parse(const Names& words, const ParserSettings& settings) {
  CLI::App app("", "deepassay");
  app.set_version_flag("--version", "deepassay " DEEPASSAY_VERSION);
  add_commands(app, app::commands());
  // This comes after the commands are added, which would otherwise inherit it.
  app.formatter_fn(
      [](const CLI::App*, const std::string&, CLI::AppFormatMode) { return app::overview(); });
  Arguments arguments{.words = words};
  std::optional<std::string> mistake;
  Names parsed = words;
  try {
    parsed = own_words(arguments);
  } catch (const InputError& error) {
    // CLI11 still gets the words, to tell which command was meant.
    mistake = error.what();
  }
  try {
    app.parse(Names(parsed.rbegin(), parsed.rend()));
  } catch (const CLI::Success& shown) {
    if (!mistake && settings.prints_help) app.exit(shown);
    if (!mistake) return std::nullopt;
  } catch (const CLI::ParseError& error) {
    mistake = mistake.value_or(fmt::format("{}; see --help", error.what()));
  }
  add_given(app, arguments);
  if (!mistake) return arguments;
  if (settings.on_mistake != nullptr) settings.on_mistake(arguments);
  throw InputError("{}", *mistake);
}

}  // namespace deepassay::cli
