#include "project/program/launchers.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/error.hpp"
#include "core/files.hpp"

namespace deepassay {
namespace {

constexpr std::array launcher_names{
    "torchrun",  "accelerate launch", "accelerate-launch",        "accelerate.commands.launch",
    "deepspeed", "horovodrun",        "torch.distributed.launch", "torch.distributed.run"};

/// Returns the launcher that the words start, by its name or after `python -m`, or an empty text.
std::string launcher_in(const Names& words) {
  Names parts;
  // A whole command line may have been given as one word.
  for (const std::string& word : words) {
    for (const auto part : std::views::split(word, ' '))
      parts.emplace_back(part.begin(), part.end());
  }
  if (parts.empty()) return "";
  std::string name = Path(parts[0]).filename().string();
  if (name.starts_with("python") && parts.size() > 2 && parts[1] == "-m") name = parts[2];
  if (name == "accelerate" && parts.size() > 1) name += " " + parts[1];
  return std::ranges::count(launcher_names, name) > 0 ? name : "";
}

}  // namespace

void refuse_launcher(const Names& words) {
  const std::string launcher = launcher_in(words);
  if (launcher.empty()) return;
  const auto script = std::ranges::find_if(words, [](const std::string& word) {
    return word.ends_with(".py") && !word.starts_with('-');
  });
  const std::string name =
      script == words.end() ? "SCRIPT" : script->substr(script->rfind(' ') + 1);
  throw InputError(
      "{} launches a training on several processes, but deepassay runs many trainings side by side "
      "and follows each in one process. Give the script itself: 'deepassay init --from-script {}'. "
      "If it expects a launcher, also set RANK=0 LOCAL_RANK=0 WORLD_SIZE=1 MASTER_ADDR=localhost "
      "MASTER_PORT=0, in the shell or under 'program: {{environment: ...}}'",
      quote(launcher), printable(name));
}

}  // namespace deepassay
