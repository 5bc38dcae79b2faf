#include "methods/metamorphic/finding.hpp"

#include <algorithm>
#include <array>

namespace deepassay::metamorphic {
namespace {

constexpr std::array verdict_names{"pass", "fail", "inconclusive", "not_applicable"};

}  // namespace

Json Claim::with(const Finding& finding) const {
  Json json{{"name", name},
            {"verdict", verdict_names.at(static_cast<std::size_t>(finding.verdict))},
            {"reason", finding.reason},
            {"kind", kind},
            {"expected", expected},
            {"cause", cause}};
  json.update(finding.details);
  return json;
}

Json describe_checks(const Json& checks) {
  Json counts = Json::object();
  for (const char* verdict : verdict_names) {
    counts[verdict] = std::ranges::count_if(
        checks, [&](const Json& check) { return check.at("verdict") == verdict; });
  }
  return {{"counts", counts}, {"checks", checks}};
}

}  // namespace deepassay::metamorphic
