// What `check` says of one command: whether the open project can use it, and for what.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"

namespace deepassay {

struct Availability {
  struct LeftOut {
    std::string name;
    std::string reason;

    void declare(Fields& fields) {
      fields("operator", name, "Its name");
      fields("reason", reason, "Why it does not apply");
    }
  };

  bool is_available = false;
  std::string detail;
  std::optional<Names> operators;
  std::optional<std::vector<LeftOut>> not_applicable;

  static Availability yes(std::string what) { return {true, std::move(what)}; }
  static Availability no(std::string why) {
    return {false, std::move(why), Names(), std::vector<LeftOut>()};
  }

  void declare(Fields& fields) {
    fields("available", is_available, "Whether the project can use the command");
    fields("detail", detail, "What it would do, or what it needs");
    fields.if_present("operators", operators, "The operators that a campaign would use");
    fields.if_present("not_applicable", not_applicable, "Those that it would leave out");
  }
};

/// The keys are command lines, such as "mutate" and "mutate --quick".
using Availabilities = Keyed<Availability>;

}  // namespace deepassay
