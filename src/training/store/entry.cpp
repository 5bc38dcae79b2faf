#include "training/store/entry.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"

namespace deepassay {
namespace {

std::string first_line(std::string_view body, const std::string& name) {
  return fmt::format("deepassay-entry 1 {}\n", digest_of(name + digest_of(body)));
}

}  // namespace

std::string encode_entry(const Entry& entry, const std::string& name) {
  Json header{{"facts", entry.facts}, {"arrays", Json::array()}};
  for (const auto& [label, array] : entry.arrays) {
    header["arrays"].push_back(
        {{"name", label}, {"dtype", dtype_code(array.dtype())}, {"shape", array.shape()}});
  }
  std::string body = to_text(header) + "\n";
  for (const auto& [label, array] : entry.arrays) body += array.bytes();
  return first_line(body, name) + body;
}

std::optional<Entry> decode_entry(std::string_view bytes, const std::string& name) {
  std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line(body, name))) return std::nullopt;
  const Json header = Json::parse(body.substr(0, body.find('\n')));
  body.remove_prefix(body.find('\n') + 1);
  Entry entry{header.at("facts")};
  for (const Json& array : header.at("arrays")) {
    const std::optional<DType> dtype = dtype_from_code(array.at("dtype").get<std::string>());
    const auto shape = array.at("shape").get<Shape>();
    if (!dtype || element_count(shape) > body.size() / size_of(*dtype)) return std::nullopt;
    const std::size_t size = element_count(shape) * size_of(*dtype);
    entry.arrays[array.at("name")] =
        Array::from_bytes(*dtype, shape, std::string(body.substr(0, size)));
    body.remove_prefix(size);
  }
  return entry;
}

}  // namespace deepassay
