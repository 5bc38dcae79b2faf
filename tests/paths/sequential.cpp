#include "sequential.hpp"

#include "model/builder.hpp"

namespace deepassay {

Graph sequential_graph(const Shape& input, const Json& layers, Layout layout) {
  GraphBuilder builder(layout);
  std::string value = builder.add_input("input", input);
  for (const Json& item : layers) {
    const std::string& type = item.begin().key();
    NewLayer wanted{Layer{type, type, {value}, item.front()}};
    Json& fields = wanted.layer.fields;
    wanted.activation["function"] = fields.value("activation", "linear");
    wanted.layer.frozen = fields.value("frozen", false);
    fields.erase("activation");
    fields.erase("frozen");
    for (const Field& field : layer_type(type).fields) {
      const auto given = fields.find(field.name);
      if (field.kind == Field::Kind::counts && given != fields.end() && given->is_number())
        *given = Json(layer_type(type).traits.axes, *given);
    }
    value = builder.add(std::move(wanted)).outputs[0];
  }
  return builder.finish(value);
}

}  // namespace deepassay
