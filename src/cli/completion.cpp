#include <fmt/ranges.h>

#include <iostream>

#include "cli/commands.hpp"

namespace deepassay::cli {
namespace {

// Each script finds the longest command that the words so far spell, and offers its words.

std::string bash_script(const std::vector<CommandWords>& commands) {
  std::string cases;
  Names paths;
  for (const auto& [path, subcommands, flags, help, options] : commands) {
    paths.push_back(fmt::format("'{}'", path));
    cases += fmt::format("    '{}') commands='{}' flags='{}' ;;\n", path,
                         fmt::join(subcommands, " "), fmt::join(flags, " "));
  }
  return fmt::format(R"sh(_deepassay() {{
  local command=deepassay word commands flags typed=${{COMP_WORDS[COMP_CWORD]}} index
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=${{COMP_WORDS[index]}}
    case "$command $word" in {}) command="$command $word" ;; esac
  done
  case $command in
{}  esac
  [[ $typed == -* ]] && commands=$flags
  COMPREPLY=($(compgen -W "$commands" -- "$typed"))
}}
complete -o default -F _deepassay deepassay
)sh",
                     fmt::join(paths, "|"), cases);
}

std::string fish_script(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const auto& [path, subcommands, flags, help, options] : commands) {
    const std::size_t last = path.rfind(' ');
    const std::string within = last == std::string::npos
                                   ? "__fish_use_subcommand"
                                   : "__fish_seen_subcommand_from" + path.substr(last);
    if (!subcommands.empty())
      script += fmt::format(
          "complete -c deepassay -f -n '{0}; and not __fish_seen_subcommand_from {1}' -a '{1}'\n",
          within, fmt::join(subcommands, " "));
    for (const std::string& flag : flags)
      script += fmt::format("complete -c deepassay -n '{}' -l {}\n", within, flag.substr(2));
  }
  return script;
}

}  // namespace

Exit run_completion(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (shell == "zsh") std::cout << "autoload -U +X bashcompinit && bashcompinit\n";
  std::cout << (shell == "fish" ? fish_script(commands) : bash_script(commands));
  return Exit::done;
}

}  // namespace deepassay::cli
