#include "app/commands/model_options.hpp"

namespace deepassay::app {

Options model_options(bool is_required) {
  Option model = flag_option("model", "FILE", ".keras, .h5, Keras' .json, .onnx, or our own .json");
  model.is_required = is_required;
  return {
      model,
      flag_option("--weights", "FILE", "For a .json model [the file beside it]").needs({"model"}),
      flag_option("--model-output", "NAME", "Of several outputs, the one to use [the first]")
          .needs({"model"})};
}

Option input_shape_option() {
  return flag_option("--input-shape", "N,N,...", "Of one sample, if the model file leaves it open")
      .takes(Option::Count::commas)
      .between(1, 1'000'000);
}

ModelRequest model_request(const Arguments& arguments) {
  const Setting lengths = arguments.setting("--input-shape");
  Shape shape;
  for (const Setting& length : lengths.items()) shape.push_back(length.integer(1));
  return {arguments.path("model").value_or(""), arguments.path("--weights"),
          arguments.value("--model-output"), [shape](const DeclaredInput& input) {
            return input.index == 0 && !shape.empty() ? std::optional(shape) : std::nullopt;
          }};
}

}  // namespace deepassay::app
