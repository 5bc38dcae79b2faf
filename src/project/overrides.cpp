#include "project/overrides.hpp"

#include <algorithm>

namespace deepassay {

Setting& entry_of(Setting& map, const std::string& key) {
  map.kind = Setting::Kind::map;
  const auto found = std::ranges::find(map.children, key, &Setting::name);
  return found != map.children.end()
             ? *found
             : map.children.emplace_back(Setting{.name = key, .place = map.place});
}

void set_text(Setting& map, const std::string& key, const std::string& text) {
  entry_of(map, key) = {Setting::Kind::scalar, key, text, {}, map.place};
}

Setting with_model(Setting file, const ModelRequest& request) {
  Setting& model = entry_of(file, "model");
  model = {.name = "model", .place = request.path.string()};
  set_text(model, "file", absolute(request.path).string());
  if (request.weights) set_text(model, "weights", absolute(*request.weights).string());
  if (request.output) set_text(model, "output", *request.output);
  for (const auto& [input, value] : request.constants)
    set_text(entry_of(model, "constants"), input, fmt::format("{}", value));
  return file;
}

}  // namespace deepassay
