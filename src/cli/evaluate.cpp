#include "cli/output_plan.hpp"
#include "cli/session.hpp"
#include "cli/unrecorded_outputs.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "report/stats_text.hpp"

namespace deepassay::cli {

Exit run_evaluate(const CommonFlags& common, EvaluationRequest request,
                  const std::optional<Path>& output) {
  request.device = engine::Device::parse(common.device);
  request.workers = common.workers();
  const Path project = common.project_file();
  const Path target = output.value_or(common.out_folder() / "metrics.csv");
  std::vector<Path> read = request.files();
  read.push_back(project);
  require_other_file(target, read);
  if (to_lower(target.extension().string()) != ".csv")
    throw InputError("--output is {}, but a CSV file is written; end it in .csv", target.string());
  // Such a file may be the very one that is made again, which shows only at the end.
  if (!is_unrecorded_like(target, evaluation_header) || is_input(target))
    require_replaceable(target);

  Json result{{"format_version", result_format_version},
              {"kind", "evaluation"},
              {"output", target.string()}};
  request.host = common.program_host();
  result.update(evaluate_models(with_engine_copy(common, read_project_file(project)),
                                common.project_folder(), request));
  print_warnings(result.at("warnings"));
  std::string table(evaluation_header);
  for (const Json& model : result.at("instances")) {
    table += fmt::format("{},{},{},{}\n", csv_text(model.at("file")),
                         csv_number(number_from(model.at("loss"))),
                         csv_number(number_from(model.at("metric"))),
                         result.at("lower_is_better") == true ? "lower" : "higher");
  }
  require_inputs_unchanged();
  write_output(target, table);
  print_result(common, result, report::evaluation_text(result));
  return Exit::done;
}

}  // namespace deepassay::cli
