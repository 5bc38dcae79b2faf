#include "formats/safetensors.hpp"

#include <cctype>

#include "formats/json_file.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

constexpr std::size_t prefix_bytes = 8;

/// Returns the safetensors name of a type, such as "F32" for f32.
std::string type_name(DType dtype) {
  return fmt::format("{:c}{}", std::toupper(dtype_code(dtype)[0]), 8 * size_of(dtype));
}

RawArray element_type(const std::string& name) {
  if (name == "BOOL") return {DType::u8};
  if (name == "F16") return {.dtype = DType::u16, .narrow = RawArray::Narrow::half};
  if (name == "BF16") return {.dtype = DType::u16, .narrow = RawArray::Narrow::brain};
  for (int index = 0; index <= static_cast<int>(DType::f64); ++index) {
    if (type_name(static_cast<DType>(index)) == name) return {static_cast<DType>(index)};
  }
  throw InputError("its element type {} is not supported; save it as F32", quote(name));
}

std::size_t whole_number(const nlohmann::json& value) {
  if (!value.is_number_unsigned()) throw InputError("its entry in the header is damaged");
  return value.get<std::size_t>();
}

Array read_entry(const nlohmann::json& entry, const Bytes& data) {
  RawArray header = element_type(entry.at("dtype").get<std::string>());
  for (const nlohmann::json& length : entry.at("shape"))
    header.shape.push_back(static_cast<std::int64_t>(whole_number(length)));
  const std::size_t first = whole_number(entry.at("data_offsets").at(0));
  const std::size_t end = whole_number(entry.at("data_offsets").at(1));
  if (first > end || end > data.size())
    throw InputError("it lies beyond the end of the file, which is truncated; copy it again");
  return take_array(header, data.part(first, end - first));
}

}  // namespace

bool is_safetensors(std::string_view file) {
  return file.size() > prefix_bytes && file.substr(4).starts_with(std::string_view("\0\0\0\0{", 5));
}

std::map<std::string, Array> parse_safetensors(const Bytes& file) {
  if (!is_safetensors(file.view())) throw InputError("it is not a safetensors file");
  std::size_t length = 0;
  for (std::size_t at = prefix_bytes; at-- > 0;)
    length = (length * 256) + static_cast<std::uint8_t>(file.view()[at]);
  if (length > file.size() - prefix_bytes)
    throw InputError("the file is truncated within its header; copy it again");
  const nlohmann::json header = parse_unordered_json(file.view().substr(prefix_bytes, length));
  std::map<std::string, Array> arrays;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    arrays[item.key()] = naming_errors("array " + quote(item.key()), [&] {
      return expecting("described as safetensors are",
                       [&] { return read_entry(item.value(), file.part(prefix_bytes + length)); });
    });
  }
  return arrays;
}

std::string to_safetensors(const std::map<std::string, Array>& arrays) {
  Json header = Json::object();
  std::size_t offset = 0;
  for (const auto& [name, array] : arrays) {
    header[name] = {{"dtype", type_name(array.dtype())},
                    {"shape", array.shape()},
                    {"data_offsets", {offset, offset + array.bytes().size()}}};
    offset += array.bytes().size();
  }
  std::string text = to_text(header);
  text.append(7 - ((text.size() + 7) % 8), ' ');
  std::string file;
  file.reserve(prefix_bytes + text.size() + offset);
  for (std::size_t at = 0; at < prefix_bytes; ++at)
    file += static_cast<char>(text.size() >> (8 * at));
  file += text;
  for (const auto& [name, array] : arrays) file += array.bytes();
  return file;
}

}  // namespace deepassay
