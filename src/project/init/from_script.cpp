#include "project/init/from_script.hpp"

#include "project/init/project_update.hpp"

namespace deepassay {
namespace {

Json requested_program(const ScriptRequest& request, const Path& folder) {
  namespace fs = std::filesystem;
  const auto from_folder = [&](const Path& path) { return fs::proximate(path, folder).string(); };
  Json program = request.is_module ? Json{{"module", request.script.string()}}
                                   : Json{{"script", from_folder(request.script)}};
  if (!request.arguments.empty()) program["args"] = request.arguments;
  // Links are not followed, because a virtual environment's Python is one.
  if (request.python)
    program["python"] = Path(*request.python).has_parent_path()
                            ? fs::absolute(*request.python).string()
                            : *request.python;
  // Jupyter runs a notebook in its own folder.
  const bool is_notebook =
      !request.is_module && to_lower(request.script.extension().string()) == ".ipynb";
  const std::string start =
      from_folder(is_notebook ? fs::absolute(request.script).parent_path() : ".");
  if (start != ".") program["folder"] = start;
  program["engine"] = request.as_program ? "never" : "auto";
  return program;
}

}  // namespace

Json script_sections(const ScriptRequest& request, const Path& folder, const Setting& earlier) {
  const Json program = requested_program(request, folder);
  Json sections{{"program", program}};
  const Json before = earlier.is_map() ? as_written(earlier) : Json::object();
  const bool named_script = before.contains(Json::json_pointer("/program/script")) ||
                            before.contains(Json::json_pointer("/program/module"));
  const auto is_captured = [](const Json& value) {
    return to_text(value).find("-captured/") != std::string::npos;
  };
  if (named_script) {
    for (const auto& [key, value] : before.at("program").items()) {
      const bool is_replaced =
          key == "script" || key == "module" || key == "args" || key == "folder";
      if (!is_replaced && !program.contains(key)) sections["program"][key] = value;
    }
    if (before.contains("task")) sections["task"] = before.at("task");
  }
  // The sets of any other project are not in the form that the script's model takes.
  if (before.contains("data") && (named_script || is_captured(before.value("model", Json())))) {
    for (const auto& [name, set] : before.at("data").items()) {
      if (name != "train" && !is_captured(set)) sections["data"][name] = set;
    }
  }
  return sections;
}

}  // namespace deepassay
