#pragma once

#include "core/json.hpp"
#include "core/random.hpp"

namespace deepassay::engine {

class Dice {
 public:
  explicit Dice(Random& random) : random_(random) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_.below(most - least + 1));
  }
  bool one_in(std::size_t count) { return random_.below(count) == 0; }
  Json among(const Json& choices) { return choices[random_.below(choices.size())]; }
  Json each(std::size_t axes, std::int64_t least, std::int64_t most) {
    Json counts = Json::array();
    while (counts.size() < axes) counts.push_back(between(least, most));
    return counts;
  }

 private:
  Random& random_;
};

}  // namespace deepassay::engine
