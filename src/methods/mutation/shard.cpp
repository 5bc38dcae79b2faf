#include "methods/mutation/shard.hpp"

#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"

namespace deepassay::mutation {
namespace {

/// Returns 0 if the text is not a whole number.
std::size_t whole_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? number : 0;
}

}  // namespace

Shard Shard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::size_t number = whole_number(text.substr(0, slash));
  const std::size_t count =
      slash == std::string_view::npos ? 0 : whole_number(text.substr(slash + 1));
  if (number < 1 || number > count)
    throw InputError("--shard is {}; write K/N with K from 1 to N, such as 2/3", quote(text));
  return {number - 1, count};
}

}  // namespace deepassay::mutation
