#include "app/commands/model_options.hpp"

#include "formats/bytes.hpp"

namespace deepassay::app {

Options model_options(bool is_required) {
  Option model = flag_option("model", "FILE", ".keras, .h5, Keras' .json, .onnx, or our own .json");
  model.is_required = is_required;
  return {
      model,
      flag_option("--weights", "FILE", "For a .json model [the file beside it]").needs({"model"}),
      flag_option("--model-output", "NAME",
                  "Of several outputs, the one to use, or an ONNX file's inner value [the first]")
          .needs({"model"}),
      flag_option("--constant", "INPUT=NUMBER",
                  "For an ONNX input that is one number for the whole batch")
          .takes(Option::Count::repeated)
          .needs({"model"})};
}

Option input_shape_option() {
  return flag_option("--input-shape", "N,N,...", "Of one sample, if the model file leaves it open")
      .takes(Option::Count::commas)
      .between(1, 1'000'000);
}

std::map<std::string, double> model_constants(const Arguments& arguments) {
  std::map<std::string, double> constants;
  for (const std::string& given : arguments.values("--constant")) {
    const std::size_t sign = given.rfind('=');
    const std::optional<double> value =
        sign == std::string::npos ? std::nullopt : parse_number(given.substr(sign + 1));
    if (!value)
      throw InputError("--constant: {} is not INPUT=NUMBER, as in threshold=0.5", quote(given));
    constants[given.substr(0, sign)] = *value;
  }
  return constants;
}

ModelRequest model_request(const Arguments& arguments) {
  const Setting lengths = arguments.setting("--input-shape");
  Shape shape;
  for (const Setting& length : lengths.items()) shape.push_back(length.integer(1));
  return {arguments.path("model").value_or(""), arguments.path("--weights"),
          arguments.value("--model-output"),
          [shape](const DeclaredInput& input) {
            return input.index == 0 && !shape.empty() ? std::optional(shape) : std::nullopt;
          },
          model_constants(arguments)};
}

}  // namespace deepassay::app
