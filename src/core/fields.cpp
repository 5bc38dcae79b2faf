#include "core/fields.hpp"

#include <algorithm>

namespace deepassay {

bool Fields::has(std::string_view name, bool& is_present) const {
  if (written_ == nullptr) is_present = read_ == nullptr || read_->contains(name);
  return is_present;
}

void Fields::visit(std::string_view name, void* value, std::string_view meaning,
                   const Operations& operations_of_type) {
  if (written_ != nullptr) {
    (*written_)[name] = operations_of_type.write(value);
  } else if (read_ != nullptr) {
    if (!read_->contains(name)) throw InputError("{} is missing", quote(name));
    naming_errors(name, [&] { operations_of_type.read(read_->at(name), value); });
  } else {
    // The row goes in first, so that it stands above the rows of its own fields.
    const std::size_t row = rows_->size();
    const std::string path = prefix_ + std::string(name);
    rows_->push_back({path, "", std::string(meaning)});
    std::string type = operations_of_type.describe(*rows_, path);
    (*rows_)[row].type = std::move(type);
  }
}

void require_json(bool fits, std::string_view what) {
  if (!fits) throw InputError("it is not {}", what);
}

std::size_t read_enum(const Json& json, const Names& names) {
  const auto found = std::ranges::find(names, read_json<std::string>(json));
  if (found == names.end()) throw InputError("it is not {}", join_words(names, " or "));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace deepassay
