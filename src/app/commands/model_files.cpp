// `predict` and `convert` need a model file but no project.
#include "app/commands/commands.hpp"
#include "app/commands/model_options.hpp"
#include "app/unrecorded_outputs.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "importers/own_format.hpp"
#include "importers/prediction.hpp"

namespace deepassay::app {
namespace {

struct PredictionResult : Result {
  Path output;
  Shape shape;

  std::string kind() const override { return "prediction"; }
  void declare_fields(Fields& fields) override {
    fields("output", output, "The file with the model's outputs");
    fields("shape", shape, "Their shape, with the batch axis");
  }
  report::Document document() const override {
    return report::Document().say(
        fmt::format("Wrote {}, of shape {}.", output.string(), to_text(shape)));
  }
};

struct ConversionResult : Result {
  Path model;

  std::string kind() const override { return "conversion"; }
  void declare_fields(Fields& fields) override {
    fields("model", model, "The file that was written");
  }
  report::Document document() const override {
    return report::Document().say(fmt::format(
        "Wrote {}, with its weights in a .safetensors file beside it.", model.string()));
  }
};

/// Returns the gradients' files, and then the output's file.
std::vector<Path> prediction_files(const Arguments& arguments) {
  std::vector<Path> files = arguments.paths("--gradient");
  files.push_back(arguments.path("--output").value_or(""));
  return files;
}

void plan_prediction(const Arguments& arguments, OutputPlan& plan) {
  // A mistyped flag may name another of our files, such as a model, which must not be replaced.
  for (const Path& file : prediction_files(arguments)) {
    if (start_of(file).starts_with(npy_start)) plan.outdated.push_back(file);
  }
}

Outcome predict(Context& context) {
  const Arguments& arguments = context.arguments();
  const std::vector<Path> targets = prediction_files(arguments);
  const std::size_t gradients = targets.size() - 1;
  if (gradients > arguments.values("--input").size())
    throw InputError("--gradient is given more often than --input; give it once for each at most");
  for (const Path& target : targets) {
    if (std::ranges::count(targets, target) > 1)
      throw InputError("{}: is named for two outputs; give each its own file", target.string());
    // An unrecorded array may equal the one about to be written, which is known only at the end.
    if (!is_unrecorded_like(target, npy_start) || is_input(target)) require_replaceable(target);
  }
  PredictionRequest request{.model = model_request(arguments),
                            .with_gradients = gradients > 0,
                            .differentiated = arguments.count("--gradient-of"),
                            .device = context.device()};
  for (const Path& input : arguments.paths("--input")) request.inputs.push_back(read_array(input));
  const Prediction prediction = predict_from_file(request);
  OutputFiles files{{targets.back(), to_npy(prediction.output)}};
  for (std::size_t i = 0; i < gradients; ++i) files[targets[i]] = to_npy(prediction.gradients[i]);
  require_inputs_unchanged();
  write_outputs(files);
  const auto result = std::make_shared<PredictionResult>();
  result->output = targets.back();
  result->shape = prediction.output.shape();
  return {result};
}

Outcome convert(Context& context) {
  const auto result = std::make_shared<ConversionResult>();
  result->model = context.arguments().path("--output").value_or("");
  require_room_for_model(result->model);
  const ImportedModel model = load_model(model_request(context.arguments()));
  print_warnings(model.notes);
  save_own_format(model, result->model);
  return {result};
}

}  // namespace

Command predict_command() {
  const Options own{
      flag_option("--input", "X.npy", "Samples in the model's own layout; once for each input")
          .takes(Option::Count::repeated),
      flag_option("--output", "Y.npy", "Where the model's output goes").required(),
      flag_option("--gradient", "G.npy",
                  "Also the gradient of each sample's largest output, for each input in turn")
          .takes(Option::Count::repeated),
      flag_option("--gradient-of", "N", "This element of the output instead, from 0")
          .needs({"--gradient"})};
  return {.name = "predict",
          .help = "Run a model file on arrays",
          .options = model_options(true) + own,
          .run = predict,
          .results = {result_kind<PredictionResult>()},
          .plan_outputs = plan_prediction};
}

Command convert_command() {
  const Options own{input_shape_option(),
                    flag_option("--output", "FILE.json", "Its weights go beside it").required()};
  return {"convert",
          "Save a model file in our own format",
          model_options(true) + own,
          convert,
          {result_kind<ConversionResult>()}};
}

}  // namespace deepassay::app
