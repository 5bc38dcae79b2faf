#pragma once

#include <cstdint>
#include <string>

#include "core/json.hpp"

namespace deepassay::metamorphic {

enum class Verdict : std::uint8_t { pass, fail, inconclusive, not_applicable };

struct Finding {
  Verdict verdict = Verdict::pass;
  /// What was seen, or why nothing was.
  std::string reason;
  /// Further fields of the result.
  Json details = Json::object();

  static Finding of(bool holds, std::string reason, Json details = Json::object()) {
    return {holds ? Verdict::pass : Verdict::fail, std::move(reason), std::move(details)};
  }
  static Finding inconclusive(std::string reason) {
    return {Verdict::inconclusive, std::move(reason)};
  }
  static Finding not_applicable(std::string reason) {
    return {Verdict::not_applicable, std::move(reason)};
  }
};

/// What a check claims, in the words of a report.
struct Claim {
  std::string name;
  /// "behaviour", "structure" or "relation".
  std::string kind;
  std::string expected;
  /// The kind of bug that breaks it.
  std::string cause;

  /// An entry of `checks`.
  Json with(const Finding& finding) const;
};

/// The fields `checks` and `counts`.
Json describe_checks(const Json& checks);

}  // namespace deepassay::metamorphic
