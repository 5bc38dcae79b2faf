#include <fmt/ranges.h>

#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "methods/common/new_inputs.hpp"
#include "methods/generation/results.hpp"

namespace deepassay::generation {
namespace {

std::string label_cell(const Task& task, std::span<const float> values) {
  if (task.is_classification())
    return csv_text(task.class_name(static_cast<std::size_t>(values[0])));
  Names numbers;
  for (const float value : values) numbers.push_back(fmt::format("{}", value));
  return fmt::format("{}", fmt::join(numbers, " "));
}

std::string value_cell(const Feature& feature, double value) {
  return feature.levels.empty() ? format_number(value)
                                : csv_text(feature.levels[static_cast<std::size_t>(value)]);
}

/// One row for each row of failures.npz.
std::string failures_table(const Study& study, std::span<const Candidate* const> failures) {
  const Survey& survey = study.survey;
  const Task& task = study.examiner.task();
  const bool has_texts = study.domain().text(*survey.forms[0]).has_value();
  std::string table = "seed_row,label,predicted";
  for (std::size_t axis = 0; axis < survey.axes(); ++axis)
    table += "," + csv_text("feature_" + survey.features[axis].name);
  table += has_texts ? ",text,seed_text\n" : "\n";
  for (const Candidate* failure : failures) {
    const Specimen& form = *failure->form;
    table += fmt::format("{},{},{}", form.seed, label_cell(task, study.examiner.target(form.seed)),
                         label_cell(task, failure->prediction));
    for (std::size_t axis = 0; axis < survey.axes(); ++axis)
      table +=
          "," + value_cell(survey.features[axis], survey.grid.values_of(failure->measures)[axis]);
    for (const Specimen* specimen : {&form, &study.origin(form)}) {
      if (const std::optional<std::string> text = study.domain().text(*specimen))
        table += "," + csv_text(*text);
    }
    table += '\n';
  }
  return table;
}

}  // namespace

Json export_failures(const Study& study, std::span<const Candidate* const> failures,
                     const Path& folder) {
  const std::vector<Input>& stored = study.examiner.data().inputs();
  std::vector<NewInput> inputs;
  for (const Candidate* failure : failures) {
    NewInput made{
        failure->form->seed, {study.domain().sample(*failure->form)}, failure->prediction};
    for (std::size_t i = 1; i < stored.size(); ++i)
      made.samples.push_back(stored_samples(stored[i], {&made.seed, 1}));
    inputs.push_back(std::move(made));
  }
  Json files = save_failures(study.survey.workshop.project, study.settings().set,
                             study.survey.spaces, inputs, folder);
  const Path table = Path(files.at("failures_file").get<std::string>()).replace_extension(".csv");
  write_output(table, failures_table(study, failures));
  files["table_file"] = table.string();
  return files;
}

}  // namespace deepassay::generation
