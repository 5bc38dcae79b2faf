#include "app/study/observation.hpp"

#include <algorithm>

namespace deepassay {

void study::set_level(Levels& levels, const std::string& factor, const std::string& level) {
  const auto found = std::ranges::find(levels, factor, &Levels::value_type::first);
  (found != levels.end() ? *found : levels.emplace_back(factor, "")).second = level;
}

std::string study::StudyObservation::level(std::string_view factor) const {
  const std::string* found = find_key(levels, factor);
  return found != nullptr ? *found : "";
}

Json Codec<study::StudyObservation>::write(const study::StudyObservation& observation) {
  Json object = write_json(observation.levels);
  object["value"] = observation.value;
  return object;
}

study::StudyObservation Codec<study::StudyObservation>::read(const Json& json) {
  require_json(json.contains("value"), "an object with a value");
  Json levels = json;
  levels.erase("value");
  return {read_json<study::Levels>(levels), json.at("value")};
}

std::string Codec<study::StudyObservation>::describe(std::vector<FieldDescription>& rows,
                                                     const std::string& path) {
  rows.push_back({path + ".*", "text", "Its level of each factor that it has"});
  rows.push_back({path + ".value", "number or text", "What the measure found"});
  return "object";
}

}  // namespace deepassay
