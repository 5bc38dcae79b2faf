#pragma once

#include "formats/setting.hpp"
#include "model/vocabulary.hpp"

namespace deepassay {

/// Returns the term that a setting names. Throws InputError, whose message calls the terms `what`.
inline std::string read_term(const Setting& setting, const std::vector<Term>& terms,
                             std::string_view what) {
  const std::string& name = setting.text();
  return setting.placing_errors([&] { return canonical_name(terms, name, what); });
}

}  // namespace deepassay
