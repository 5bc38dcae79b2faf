// Turns structs into JSON and back, and lists their fields for the reference, all from one
// declaration:
//
//   struct Suspect {
//     std::string layer;
//     std::optional<double> score;
//
//     void declare(Fields& fields) {
//       fields("layer", layer, "The layer's name");
//       fields("score", score, "Higher is more suspicious; null for a random choice");
//     }
//   };
//
// A field is a bool, a number, a string, a Path, a Json, another such struct, an enum, or a
// std::optional, std::vector, std::array, std::map, Keyed or std::variant of those. An enum needs a
// function `enum_names(E)` beside it, which returns the names of its values in their order.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay {

/// A JSON object whose keys are data, such as the names of sets, and whose order matters.
template <class Value>
using Keyed = std::vector<std::pair<std::string, Value>>;

/// Returns null if `key` is missing.
template <class Value>
const Value* find_key(const Keyed<Value>& entries, std::string_view key) {
  for (const auto& [name, value] : entries) {
    if (name == key) return &value;
  }
  return nullptr;
}

/// Throws InputError if `key` is missing, as it can be in a damaged file.
template <class Value>
const Value& at_key(const Keyed<Value>& entries, std::string_view key) {
  if (const Value* found = find_key(entries, key)) return *found;
  throw InputError("{} is missing", quote(key));
}

template <class Enum>
  requires std::is_enum_v<Enum>
std::string enum_name(Enum value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

/// One row of the reference.
struct FieldDescription {
  /// The field's path, such as "mutants[].sets.*.killed".
  std::string path;
  std::string type;
  std::string meaning;
};

class Fields;

template <class Value>
concept Declared = requires(Value value, Fields& fields) { value.declare(fields); };

/// Says how one type is written, read and described. Specialise it for a type with its own form.
template <class Value>
struct Codec;

/// Visits the fields of one struct, to write, read or describe them.
class Fields {
 public:
  static Fields writing(Json& object) { return {&object, nullptr, nullptr, {}}; }
  static Fields reading(const Json& object) { return {nullptr, &object, nullptr, {}}; }
  static Fields describing(std::vector<FieldDescription>& rows, std::string prefix) {
    return {nullptr, nullptr, &rows, std::move(prefix)};
  }

  /// Declares a field that every file has. An empty optional is written as null.
  template <class Value>
  void operator()(std::string_view name, Value& value, std::string_view meaning) {
    visit(name, &value, meaning, operations<Value>);
  }

  /// Declares a field that the files of an earlier release lack. It then keeps its default.
  template <class Value>
  void added(std::string_view name, Value& value, std::string_view meaning) {
    if (read_ == nullptr || read_->contains(name)) (*this)(name, value, meaning);
  }

  /// Declares a field that is left out of the JSON when it is empty.
  template <class Value>
  void if_present(std::string_view name, std::optional<Value>& value, std::string_view meaning) {
    if (Value* present = group(name, value)) (*this)(name, *present, meaning);
  }

  /// Declares fields that are all present or all left out, of which `name` is one. Returns the
  /// struct whose fields the caller must then declare, or null.
  template <class Value>
  Value* group(std::string_view name, std::optional<Value>& value) {
    bool is_present = value.has_value();
    if (has(name, is_present) && !value) value = Value();
    return value ? &*value : nullptr;
  }

  /// Works like group(), for fields whose presence a flag records. Returns whether to declare them.
  bool has(std::string_view name, bool& is_present) const;

  /// The reference lists every group of fields, also those that exclude each other in a file.
  bool is_describing() const { return rows_ != nullptr; }

 private:
  /// Erases the field's type, so that the many `declare` functions compile to little code.
  struct Operations {
    Json (*write)(const void*);
    void (*read)(const Json&, void*);
    std::string (*describe)(std::vector<FieldDescription>&, const std::string&);
  };

  template <class Value>
  static constexpr Operations operations{
      [](const void* value) -> Json {
        return Codec<Value>::write(*static_cast<const Value*>(value));
      },
      [](const Json& json, void* value) { *static_cast<Value*>(value) = Codec<Value>::read(json); },
      &Codec<Value>::describe};

  Fields(Json* written, const Json* read, std::vector<FieldDescription>* rows, std::string prefix)
      : written_(written), read_(read), rows_(rows), prefix_(std::move(prefix)) {}

  void visit(std::string_view name, void* value, std::string_view meaning,
             const Operations& operations_of_type);

  Json* written_;
  const Json* read_;
  std::vector<FieldDescription>* rows_;
  std::string prefix_;
};

template <class Value>
Json write_json(const Value& value) {
  return Codec<Value>::write(value);
}

/// Throws InputError, which names the field that is missing or has the wrong type.
template <class Value>
Value read_json(const Json& json) {
  return Codec<Value>::read(json);
}

/// Throws InputError unless `fits`, which says whether the JSON is `what`, such as "a list".
void require_json(bool fits, std::string_view what);

template <Declared Value>
struct Codec<Value> {
  static Json write(const Value& value) {
    Json object = Json::object();
    Fields fields = Fields::writing(object);
    // One function serves reading too, so it cannot be const. Writing changes nothing.
    const_cast<Value&>(value).declare(fields);
    return object;
  }
  static Value read(const Json& json) {
    require_json(json.is_object(), "an object");
    Value value{};
    Fields fields = Fields::reading(json);
    value.declare(fields);
    return value;
  }
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path) {
    Value value{};
    Fields fields = Fields::describing(rows, path + ".");
    value.declare(fields);
    return "object";
  }
};

template <std::integral Value>
struct Codec<Value> {
  static constexpr bool is_flag = std::same_as<Value, bool>;
  static Json write(Value value) { return value; }
  static Value read(const Json& json) {
    const bool is_whole = json.is_number_integer() && (std::is_signed_v<Value> || json >= 0);
    require_json(is_flag ? json.is_boolean() : is_whole,
                 is_flag ? "true or false" : "a whole number");
    return json.get<Value>();
  }
  static std::string describe(std::vector<FieldDescription>&, const std::string&) {
    return is_flag ? "boolean" : "integer";
  }
};

/// Numbers that are not finite become "nan", "inf" and "-inf", and null is read as NaN.
template <std::floating_point Value>
struct Codec<Value> {
  static Json write(Value value) { return json_number(value); }
  static Value read(const Json& json) {
    require_json(
        json.is_number() || json.is_null() || json == "nan" || json == "inf" || json == "-inf",
        "a number");
    return static_cast<Value>(number_from(json));
  }
  static std::string describe(std::vector<FieldDescription>&, const std::string&) {
    return "number";
  }
};

template <class Value>
  requires std::same_as<Value, std::string> || std::same_as<Value, std::filesystem::path>
struct Codec<Value> {
  static Json write(const Value& value) { return std::string(value); }
  static Value read(const Json& json) {
    require_json(json.is_string(), "a text");
    return json.get<std::string>();
  }
  static std::string describe(std::vector<FieldDescription>&, const std::string&) { return "text"; }
};

/// This codec serves values whose form the user chooses, such as the labels of a study.
template <>
struct Codec<Json> {
  static Json write(const Json& value) { return value; }
  static Json read(const Json& json) { return json; }
  static std::string describe(std::vector<FieldDescription>&, const std::string&) { return "any"; }
};

/// Returns the index of the JSON's text in `names`. Throws InputError if it is not one of them.
std::size_t read_enum(const Json& json, const Names& names);

template <class Value>
  requires std::is_enum_v<Value>
struct Codec<Value> {
  static Json write(Value value) { return enum_name(value); }
  static Value read(const Json& json) {
    return static_cast<Value>(read_enum(json, enum_names(Value{})));
  }
  static std::string describe(std::vector<FieldDescription>&, const std::string&) {
    return join_words(enum_names(Value{}), " or ");
  }
};

template <class Value>
struct Codec<std::optional<Value>> {
  static Json write(const std::optional<Value>& value) {
    return value ? write_json(*value) : Json();
  }
  static std::optional<Value> read(const Json& json) {
    if (json.is_null()) return std::nullopt;
    return read_json<Value>(json);
  }
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path) {
    return Codec<Value>::describe(rows, path) + " or null";
  }
};

template <class Value>
struct Codec<std::vector<Value>> {
  static Json write(const std::vector<Value>& values) {
    Json list = Json::array();
    for (const Value& value : values) list.push_back(write_json(value));
    return list;
  }
  static std::vector<Value> read(const Json& json) {
    require_json(json.is_array(), "a list");
    std::vector<Value> values;
    values.reserve(json.size());
    for (const Json& item : json) values.push_back(read_json<Value>(item));
    return values;
  }
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path) {
    return "list of " + Codec<Value>::describe(rows, path + "[]");
  }
};

template <class Value, std::size_t Size>
struct Codec<std::array<Value, Size>> : Codec<std::vector<Value>> {
  static Json write(const std::array<Value, Size>& values) {
    return write_json(std::vector<Value>(values.begin(), values.end()));
  }
  static std::array<Value, Size> read(const Json& json) {
    require_json(json.is_array() && json.size() == Size, "a list of " + std::to_string(Size));
    std::array<Value, Size> values{};
    for (std::size_t i = 0; i < Size; ++i) values.at(i) = read_json<Value>(json[i]);
    return values;
  }
};

template <class Value>
struct Codec<Keyed<Value>> {
  static Json write(const Keyed<Value>& entries) {
    Json object = Json::object();
    for (const auto& [key, value] : entries) object[key] = write_json(value);
    return object;
  }
  static Keyed<Value> read(const Json& json) {
    require_json(json.is_object(), "an object");
    Keyed<Value> entries;
    for (const auto& [key, value] : json.items())
      entries.emplace_back(key, read_json<Value>(value));
    return entries;
  }
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path) {
    return "map of " + Codec<Value>::describe(rows, path + ".*");
  }
};

template <class Value>
struct Codec<std::map<std::string, Value>> : Codec<Keyed<Value>> {
  static Json write(const std::map<std::string, Value>& entries) {
    return write_json(Keyed<Value>(entries.begin(), entries.end()));
  }
  static std::map<std::string, Value> read(const Json& json) {
    const auto entries = read_json<Keyed<Value>>(json);
    return {entries.begin(), entries.end()};
  }
};

/// A variant is read as its first alternative if the JSON fits that, and else as the second.
template <class First, class Second>
struct Codec<std::variant<First, Second>> {
  static Json write(const std::variant<First, Second>& value) {
    return std::visit([](const auto& held) { return write_json(held); }, value);
  }
  static std::variant<First, Second> read(const Json& json) {
    try {
      return read_json<First>(json);
    } catch (const InputError&) {
      return read_json<Second>(json);
    }
  }
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path) {
    const std::string first = Codec<First>::describe(rows, path);
    return first + " or " + Codec<Second>::describe(rows, path);
  }
};

}  // namespace deepassay
