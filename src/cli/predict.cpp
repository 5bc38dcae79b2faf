#include "cli/session.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "importers/prediction.hpp"

namespace deepassay::cli {

Exit run_predict(const CommonFlags& common, const ModelFlags& model, const PredictFlags& flags) {
  if (flags.gradients.size() > flags.inputs.size())
    throw InputError("--gradient is given more often than --input; give it once for each at most");
  std::vector<Path> read = flags.inputs;
  read.push_back(model.path);
  for (const Path& gradient : flags.gradients) require_other_file(gradient, read);
  require_other_file(flags.output, read);
  PredictionRequest request{.model = model.request(),
                            .with_gradients = !flags.gradients.empty(),
                            .differentiated = flags.element,
                            .device = engine::Device::parse(common.device)};
  for (const Path& input : flags.inputs) request.inputs.push_back(read_array(input));
  const Prediction prediction = predict_from_file(request);
  write_atomically(flags.output, to_npy(prediction.output));
  for (std::size_t i = 0; i < flags.gradients.size(); ++i)
    write_atomically(flags.gradients[i], to_npy(prediction.gradients[i]));
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "prediction"},
                {"output", flags.output.string()},
                {"shape", prediction.output.shape()}},
               fmt::format("Wrote {}, of shape {}.\n", flags.output.string(),
                           to_text(prediction.output.shape())));
  return Exit::done;
}

}  // namespace deepassay::cli
