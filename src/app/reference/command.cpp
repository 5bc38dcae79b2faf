#include "app/own_commands.hpp"
#include "app/reference/pages.hpp"
#include "app/registry.hpp"
#include "core/registry.hpp"

namespace deepassay::app {
namespace {

struct FlagDescription {
  std::string name;
  std::string value;
  std::string help;
  std::string count;
  Names choices;
  bool is_required = false;

  void declare(Fields& fields) {
    fields("name", name, "Its spellings between commas, or a plain word for a positional argument");
    fields("value", value, "The word that stands for its value in --help; empty for a switch");
    fields("help", help, "What it means");
    fields("count", count, "How it takes values: one, repeated, commas or many");
    fields("choices", choices, "The values that it allows, if it has a list of them");
    fields("required", is_required, "Whether it must be given");
  }
};

struct CommandDescription {
  std::string name;
  std::string help;
  std::vector<FlagDescription> flags;

  void declare(Fields& fields) {
    fields("name", name, "Its words, such as `stats kill`");
    fields("help", help, "What it does");
    fields("flags", flags, "Its own flags and arguments");
  }
};

std::vector<FlagDescription> describe_flags(const Options& options) {
  const Names counts{"one", "repeated", "commas", "many"};
  std::vector<FlagDescription> flags;
  for (const Option& option : options) {
    flags.push_back({option.flag, option.value, option.help,
                     counts[static_cast<std::size_t>(option.count)], option.choices,
                     option.is_required});
  }
  return flags;
}

struct ReferenceResult final : Result {
  std::string markdown;
  std::map<std::string, std::string> pages;
  std::vector<FlagDescription> common_flags;
  std::vector<CommandDescription> commands;

  std::string kind() const override { return "reference"; }
  void declare_fields(Fields& fields) override {
    fields("markdown", markdown, "The page that was asked for, or else all pages");
    fields("pages", pages, "Each page, by its name");
    fields("common_flags", common_flags, "The flags of every command");
    fields("commands", commands, "Each command");
  }
  report::Document document() const override {
    return report::Document().add(report::Verbatim{markdown});
  }
};

Outcome print_reference(const Context& context) {
  const std::vector<ReferencePage> pages = reference_pages();
  auto result = std::make_shared<ReferenceResult>();
  for (const auto& [name, markdown] : pages) {
    result->markdown += (result->pages.empty() ? "" : "\n") + markdown;
    result->pages[name] = markdown;
  }
  if (const std::optional<std::string> wanted = context.arguments().value("page"))
    result->markdown = get_named(pages, *wanted, "page").markdown;
  result->common_flags = describe_flags(common_options());
  for (const auto& [path, command] : command_paths()) {
    if (!command->subcommands.empty()) continue;
    result->commands.push_back(
        {path.substr(path.find(' ') + 1), command->help, describe_flags(command->flags())});
  }
  return {result};
}

}  // namespace

Command reference_command() {
  return {.name = "reference",
          .help = "Print the reference: flags, project keys, formats, rules and result fields",
          .options = {flag_option("page", "PAGE", "Only this one; 'index' lists them [all]")},
          .run = print_reference,
          .results = {result_kind<ReferenceResult>()}};
}

}  // namespace deepassay::app
