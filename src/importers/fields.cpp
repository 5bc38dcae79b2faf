#include "importers/fields.hpp"

#include <map>

#include "formats/bytes.hpp"
#include "importers/terms.hpp"

namespace deepassay {
namespace {

/// The limit is small enough that a product of three such numbers cannot overflow.
constexpr std::int64_t max_cells = 1'000'000;

Json read_initializer(const Setting& setting) {
  const Setting& name = setting.is_map() ? setting.at("name") : setting;
  Json initializer{{"name", read_term(name, initializer_terms(), "initializer")}};
  for (const Setting& argument : setting.children) {
    if (&argument == &name) continue;
    const bool is_word = argument.name == "mode" || argument.name == "distribution";
    initializer[argument.name] = is_word ? Json(argument.text()) : Json(argument.number());
  }
  return initializer;
}

Penalty read_regularizer(const Setting& setting) {
  if (setting.is("none")) return {};
  if (!setting.is_map())
    return named_penalty(read_term(setting, regularizer_terms(), "regularizer"));
  setting.allow_only({"l1", "l2"});
  Penalty penalty;
  if (const Setting* l1 = setting.find("l1")) penalty.l1 = l1->non_negative();
  if (const Setting* l2 = setting.find("l2")) penalty.l2 = l2->non_negative();
  return penalty;
}

Json read_constraint(const Setting& setting) {
  static const std::map<std::string, Names> arguments{
      {"max_norm", {"name", "axis", "max_value"}},
      {"unit_norm", {"name", "axis"}},
      {"min_max_norm", {"name", "axis", "min_value", "max_value", "rate"}}};
  const std::string name =
      read_term(setting.is_map() ? setting.at("name") : setting, constraint_terms(), "constraint");
  Json constraint{{"name", name}};
  if (!setting.is_map()) return constraint;
  setting.allow_only(arguments.contains(name) ? arguments.at(name) : Names{"name"});
  for (const char* key : {"min_value", "max_value", "rate"}) {
    if (const Setting* value = setting.find(key)) constraint[key] = value->non_negative();
  }
  if (const Setting* axes = setting.find("axis")) {
    constraint["axis"] = Json::array();
    for (const Setting& axis : axes->items()) constraint["axis"].push_back(axis.integer(-8, 8));
  }
  return constraint;
}

Shape read_counts(const Setting& setting, std::size_t axes) {
  Shape counts;
  for (const Setting& item : setting.items()) counts.push_back(item.integer(1, max_cells));
  if (counts.size() == 1) counts.resize(axes, counts[0]);
  if (counts.size() != axes) {
    setting.fail("expected one number{}",
                 axes == 1 ? "" : fmt::format(", or one for each of {} axes", axes));
  }
  return counts;
}

/// As in Keras, margins are one number for all ends, one per axis, or a pair per axis.
std::vector<Shape> read_margins(const Setting& setting, std::size_t axes) {
  const bool one_pair = axes == 1 && setting.items().size() == 2;
  const std::span<const Setting> items = one_pair ? std::span(&setting, 1) : setting.items();
  std::vector<Shape> margins;
  for (const Setting& item : items) {
    if (item.items().empty() || item.items().size() > 2) item.fail("expected one number or two");
    margins.push_back(
        {item.items().front().integer(0, max_cells), item.items().back().integer(0, max_cells)});
  }
  if (margins.size() == 1) margins.resize(axes, Shape(margins[0]));
  if (margins.size() != axes) setting.fail("expected one entry, or one for each of {} axes", axes);
  return margins;
}

Shape read_integers(const Setting& setting) {
  Shape integers;
  for (const Setting& item : setting.items())
    integers.push_back(item.is_null() || item.is("none") ? -1 : item.integer(-8));
  return integers;
}

void append_numbers(const Setting& setting, std::vector<double>& numbers) {
  if (!setting.is_list()) numbers.push_back(setting.number());
  for (const Setting& item : setting.children) append_numbers(item, numbers);
}

std::vector<double> read_numbers(const Setting& setting) {
  std::vector<double> numbers;
  append_numbers(setting, numbers);
  return numbers;
}

}  // namespace

ActivityPenalty read_activity_penalty(Setting setting) {
  const Setting* reduction = setting.is_map() ? setting.find("reduction") : nullptr;
  const bool is_summed = reduction != nullptr && reduction->word({"mean", "sum"}) == "sum";
  std::erase_if(setting.children, [](const Setting& entry) { return entry.name == "reduction"; });
  return {read_regularizer(setting), is_summed};
}

Json read_field(const LayerType& type, const Field& field, const Setting& setting) {
  switch (field.kind) {
    case Field::Kind::count:
      return setting.integer(1);
    case Field::Kind::counts:
      return read_counts(setting, type.traits.axes);
    case Field::Kind::margins:
      return read_margins(setting, type.traits.axes);
    case Field::Kind::axis:
      return setting.integer(-8, 8);
    case Field::Kind::integers:
      return read_integers(setting);
    case Field::Kind::fraction:
      return setting.fraction();
    case Field::Kind::positive:
      return setting.positive();
    case Field::Kind::number:
      return setting.number();
    case Field::Kind::numbers:
      return read_numbers(setting);
    case Field::Kind::flag:
      return setting.flag();
    case Field::Kind::word:
      return setting.word(field.words);
    case Field::Kind::padding:
      if (setting.is_list() || parse_number(setting.scalar))
        return read_margins(setting, type.traits.axes);
      return setting.word(field.words);
    case Field::Kind::activation:
      return read_term(setting, activation_terms(), "activation");
    case Field::Kind::initializer:
      return read_initializer(setting);
    case Field::Kind::regularizer:
      return read_regularizer(setting);
    case Field::Kind::constraint:
      return read_constraint(setting);
    case Field::Kind::document:
      break;
  }
  setting.fail("only a model file can have this layer");
}

}  // namespace deepassay
