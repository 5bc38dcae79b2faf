#include "formats/state_dict.hpp"

#include "formats/zip.hpp"

namespace deepassay {
namespace {

// These helpers write a pickle of protocol 2, with the opcodes of Python's pickletools.

std::string little_endian_bytes(std::size_t number, std::size_t bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes; ++at) text += static_cast<char>(number >> (8 * at));
  return text;
}

std::string pickled_integer(std::size_t number) {
  return "\x8a\x08" + little_endian_bytes(number, 8);
}

std::string pickled_text(const std::string& letters) {
  return "X" + little_endian_bytes(letters.size(), 4) + letters;
}

std::string global(const std::string& module, const std::string& name) {
  return "c" + module + "\n" + name + "\n";
}

std::string tuple(const std::string& items) { return "(" + items + "t"; }

std::string call(const std::string& function, const std::string& arguments) {
  return function + tuple(arguments) + "R";
}

std::string tensor(const Array& array, const std::string& member) {
  const std::string type = array.dtype() == DType::f32 ? "FloatStorage" : "LongStorage";
  const std::string storage =
      tuple(pickled_text("storage") + global("torch", type) + pickled_text(member) +
            pickled_text("cpu") + pickled_integer(array.size())) +
      "Q";
  const Shape& shape = array.shape();
  std::string lengths;
  std::string strides;
  for (auto axis = shape.begin(); axis != shape.end(); ++axis) {
    lengths += pickled_integer(static_cast<std::size_t>(*axis));
    strides += pickled_integer(element_count({axis + 1, shape.end()}));
  }
  const std::string needs_no_gradient = "\x89";
  const std::string no_hooks = call(global("collections", "OrderedDict"), "");
  return call(global("torch._utils", "_rebuild_tensor_v2"), storage + pickled_integer(0) +
                                                                tuple(lengths) + tuple(strides) +
                                                                needs_no_gradient + no_hooks);
}

}  // namespace

std::string to_state_dict(const std::map<std::string, Array>& arrays) {
  std::map<std::string, std::string> members;
  std::string items;
  for (const auto& [name, array] : arrays) {
    const std::string member = std::to_string(members.size());
    members["archive/data/" + member] = array.bytes();
    items += pickled_text(name) + tensor(array, member);
  }
  members["archive/data.pkl"] = "\x80\x02}(" + items + "u.";
  members["archive/byteorder"] = "little";
  members["archive/version"] = "3\n";
  return to_zip(members);
}

}  // namespace deepassay
