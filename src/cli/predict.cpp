#include "cli/output_plan.hpp"
#include "cli/session.hpp"
#include "cli/unrecorded_outputs.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "importers/prediction.hpp"

namespace deepassay::cli {

Exit run_predict(const CommonFlags& common, const ModelFlags& model, const PredictFlags& flags) {
  if (flags.gradients.size() > flags.inputs.size())
    throw InputError("--gradient is given more often than --input; give it once for each at most");
  std::vector<Path> targets = flags.gradients;
  targets.push_back(flags.output);
  for (const Path& target : targets) {
    if (std::ranges::count(targets, target) > 1)
      throw InputError("{}: is named for two outputs; give each its own file", target.string());
    // Such a file may be the very one that is made again, which shows only at the end.
    if (!is_unrecorded_like(target, npy_start) || is_input(target)) require_replaceable(target);
  }
  PredictionRequest request{.model = model.request(),
                            .with_gradients = !flags.gradients.empty(),
                            .differentiated = flags.element,
                            .device = engine::Device::parse(common.device)};
  for (const Path& input : flags.inputs) request.inputs.push_back(read_array(input));
  const Prediction prediction = predict_from_file(request);
  std::map<Path, std::string> files{{flags.output, to_npy(prediction.output)}};
  for (std::size_t i = 0; i < flags.gradients.size(); ++i)
    files[flags.gradients[i]] = to_npy(prediction.gradients[i]);
  require_inputs_unchanged();
  write_outputs(files);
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
