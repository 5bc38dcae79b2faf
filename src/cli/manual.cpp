// The man page, from the same list of commands and flags as --help.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"

namespace deepassay::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\' || letter == '-') escaped += '\\';
    escaped += letter == '\\' ? 'e' : letter;
  }
  return escaped;
}

std::string item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

std::string option_items(const CommandWords& command, bool common) {
  std::string text;
  for (const OptionHelp& option : command.options) {
    if (option.is_common == common) text += item(option.usage, option.help);
  }
  return text;
}

}  // namespace

Exit run_manual(const std::vector<CommandWords>& commands) {
  std::cout << R"(.TH DEEPASSAY 1 "" "deepassay )" DEEPASSAY_VERSION R"(" "User Commands"
.SH NAME
deepassay \- a test bench for deep-learning systems
.SH SYNOPSIS
\fBdeepassay\fR \fICOMMAND\fR [\fIOPTION\fR]...
.SH DESCRIPTION
Given a model and its data, deepassay tells whether the test set would notice faults in training,
whether the training program is right, on which inputs the model fails and which neurons are to blame.
Then it strengthens the tests and repairs the model.
.PP
A project file, by default \fIdeepassay.yaml\fR, names the model and the data; \fBdeepassay init\fR writes one.
Trained models are stored, so a command that was stopped resumes when it is given again.
Defaults are in brackets.
.SH COMMON OPTIONS
)" << option_items(commands.back(), true)
            << ".SH COMMANDS\n";
  for (const CommandWords& command : commands) {
    if (!command.subcommands.empty()) continue;
    std::cout << fmt::format(".SS {}\n{}.\n{}", roff(command.path), roff(command.help),
                             option_items(command, false));
  }
  std::cout << ".SH EXIT STATUS\n"
            << item("0", "Done.") << item("1", "A gate or a check failed.")
            << item("2", "Bad usage or input.")
            << item("3", "Could not finish, as with an unusable original or a full disk.")
            << item("130", "Interrupted.") << ".SH FILES\n"
            << item(".deepassay/", "The store of trained instances, beside the project file.")
            << item("deepassay-out/", "Results and reports, beside the project file.")
            << ".SH SEE ALSO\nThe full manual is in \\fIshare/doc/deepassay\\fR, under the same "
               "prefix as the program.\n";
  return Exit::done;
}

}  // namespace deepassay::cli
