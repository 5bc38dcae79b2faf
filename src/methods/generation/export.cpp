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
std::string failures_table(const MappedModel& mapped, std::span<const Candidate* const> failures) {
  const MeasuredSet& measured = mapped.measured;
  const Task& task = mapped.model.task();
  const bool has_texts = mapped.domain().text(*measured.genomes[0]).has_value();
  std::string table = "seed_row,label,predicted";
  for (std::size_t axis = 0; axis < measured.axes(); ++axis)
    table += "," + csv_text("feature_" + measured.features[axis].name);
  table += has_texts ? ",text,seed_text\n" : "\n";
  for (const Candidate* failure : failures) {
    const Genome& genome = *failure->genome;
    table += fmt::format("{},{},{}", genome.seed, label_cell(task, mapped.model.target(genome.seed)),
                         label_cell(task, failure->prediction));
    for (std::size_t axis = 0; axis < measured.axes(); ++axis)
      table +=
          "," + value_cell(measured.features[axis], measured.grid.values_of(failure->measures)[axis]);
    for (const Genome* genome : {&genome, &mapped.origin(genome)}) {
      if (const std::optional<std::string> text = mapped.domain().text(*genome))
        table += "," + csv_text(*text);
    }
    table += '\n';
  }
  return table;
}

}  // namespace

Json export_failures(const MappedModel& mapped, std::span<const Candidate* const> failures,
                     const Path& folder) {
  const std::vector<Input>& stored = mapped.model.data().inputs();
  std::vector<NewInput> inputs;
  for (const Candidate* failure : failures) {
    NewInput made{
        failure->genome->seed, {mapped.domain().sample(*failure->genome)}, failure->prediction};
    for (std::size_t i = 1; i < stored.size(); ++i)
      made.samples.push_back(stored_samples(stored[i], {&made.seed, 1}));
    inputs.push_back(std::move(made));
  }
  Json files = save_failures(mapped.measured.context.project, mapped.settings().set,
                             mapped.measured.spaces, inputs, folder);
  const Path table = Path(files.at("failures_file").get<std::string>()).replace_extension(".csv");
  write_output(table, failures_table(mapped, failures));
  files["table_file"] = table.string();
  return files;
}

}  // namespace deepassay::generation
