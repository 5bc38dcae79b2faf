#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "methods/localization/deepfault_tool.hpp"

namespace deepassay::localization {
namespace {

struct ToolFlag {
  std::string_view brief;
  std::string_view full;
  std::string_view ours;
  /// The tool requires a value after a switch, and reads any value as true.
  bool is_switch = false;
};

constexpr std::array tool_flags{
    ToolFlag{"-M", "--model", "--model"},
    ToolFlag{"-DS", "--dataset", "--dataset"},
    ToolFlag{"-C", "--true_class", "--class"},
    ToolFlag{"-MC", "--misclassified_class", "--as"},
    ToolFlag{"-A", "--approach", "--formula"},
    ToolFlag{"-SN", "--suspicious_num", "--top"},
    ToolFlag{"-ST", "--star", "--star"},
    ToolFlag{"-SS", "--step_size", "--step"},
    ToolFlag{"-D", "--distance", "--distance"},
    ToolFlag{"-S", "--seed", "--seed"},
    ToolFlag{"-LOG", "--logfile", "--logfile"},
    ToolFlag{"-AC", "--activation", "--activation"},
    ToolFlag{"-Load", "--load_selected_images", "--comparison", true},
    ToolFlag{"-SSyn", "--save_synthesized", "--save-synthesized", true},
};

bool is_on(std::string_view flag, std::string_view value) {
  const std::string word = to_lower(value);
  if (word == "true" || word == "1" || word == "yes") return true;
  if (word == "false" || word == "0" || word == "no" || word.empty()) return false;
  throw InputError("{} is a switch; follow it with True, False or nothing, not {}", flag,
                   quote(value));
}

}  // namespace

Names translate_deepfault_flags(const Names& words) {
  Names ours;
  for (std::size_t i = 0; i < words.size(); ++i) {
    // The tool prints its version whatever else is given, as our program does without a command.
    if (words[i] == "-V" || words[i] == "--version") return {"--version"};
    const std::string flag = words[i].substr(0, words[i].find('='));
    const std::string attached = words[i].substr(flag.size());
    const auto* alias = std::ranges::find_if(tool_flags, [&](const ToolFlag& known) {
      return known.brief == flag || known.full == flag;
    });
    if (alias == tool_flags.end()) {
      ours.push_back(words[i]);
    } else if (!alias->is_switch) {
      ours.push_back(std::string(alias->ours) + attached);
    } else {
      std::string value = attached.empty() ? "true" : attached.substr(1);
      if (attached.empty() && i + 1 < words.size() && !words[i + 1].starts_with('-'))
        value = words[++i];
      if (is_on(flag, value)) ours.emplace_back(alias->ours);
    }
  }
  return ours;
}

}  // namespace deepassay::localization
