#include "app/cluster_run.hpp"
#include "app/own_commands.hpp"
#include "app/run/command.hpp"
#include "core/platform.hpp"
#include "embedded/digits.hpp"
#include "formats/data_file.hpp"
#include "formats/npz.hpp"
#include "methods/mutation/method.hpp"

namespace deepassay::app {
namespace {

constexpr std::int64_t digit_side = 28;
constexpr std::size_t digit_row_size = (digit_side * digit_side) + 1;
// Four fifths of the 5,000 digits are for training, and the rest are the test set.
constexpr std::size_t training_digits = 4000;

/// The file has 5,000 rows, sorted by class. Each holds 784 pixels and then the label.
Array read_digits() {
  const Path path =
      executable_path().parent_path().parent_path() / "share/deepassay/mnist_5k.csv.gz";
  if (!std::filesystem::exists(path)) {
    throw InputError("{}: the demo's digits are missing; build or install deepassay again",
                     path.string());
  }
  Array table = read_array(path, {.header = false});
  if (table.shape() != Shape{5000, digit_row_size}) {
    throw InputError("{}: these are not the demo's digits; build or install deepassay again",
                     path.string());
  }
  return table;
}

std::string archive_of(const Array& table, std::span<const std::size_t> rows) {
  std::vector<std::uint8_t> images;
  std::vector<std::uint8_t> labels;
  for (const std::size_t row : rows) {
    const std::span<const float> values =
        table.values<float>().subspan(row * digit_row_size, digit_row_size);
    for (const float pixel : values.first(digit_row_size - 1))
      images.push_back(static_cast<std::uint8_t>(pixel));
    labels.push_back(static_cast<std::uint8_t>(values.back()));
  }
  return to_npz({{"x", Array({std::ssize(rows), digit_side, digit_side}, images)},
                 {"y", Array({std::ssize(rows)}, labels)}});
}

/// Files that exist are left alone, since users are invited to edit them.
void write_demo(const Path& project) {
  const Path train = project.parent_path() / "digits-train.npz";
  const Path test = project.parent_path() / "digits-test.npz";
  if (!exists(project)) write_atomically(project, embedded::digits);
  if (exists(train) && exists(test)) return;
  const Array table = read_digits();
  std::vector<std::size_t> rows = index_range(0, table.rows());
  Random(Stream(0).child("demo split")).shuffle(rows);
  if (!exists(train))
    write_atomically(train, archive_of(table, std::span(rows).first(training_digits)));
  if (!exists(test))
    write_atomically(test, archive_of(table, std::span(rows).subspan(training_digits)));
}

Outcome run_demo(Context& context) {
  const Path& project = context.options().project_file;
  write_demo(project);
  Context::announce("Testing a digit classifier on MNIST; its project file is " + project.string());
  if (!context.arguments().has("--all")) return mutation::run_mutate(context);
  if (context.options().uses_slurm) return {.exit = run_as_one_task(run_command(), context)};
  return run_all(context);
}

}  // namespace

Command demo_command() {
  return {
      .name = "demo",
      .help = "Try it on a digit classifier, with 5,000 MNIST digits that are included",
      .options = Options{flag_option("folder", "DIR", "Where its project goes [deepassay-demo]")} +
                 mutation::mutate_options() +
                 Options{flag_option("--all", "", "Every method, as 'run' does")
                             .excludes({"--dry-run", "--quick", "--fail-under", "--shard"})},
      .run = run_demo,
      .on_cluster = Command::OnCluster::many_tasks,
      .plan_outputs =
          [](const Arguments& arguments, OutputPlan& plan) {
            (arguments.has("--all") ? plan_run : mutation::plan_outputs)(arguments, plan);
          },
      .complete_arguments =
          [](Arguments& arguments) {
            const Path folder = arguments.path("folder").value_or("deepassay-demo");
            if (!arguments.value("--project"))
              arguments.set("--project", folder / "deepassay.yaml");
          }};
}

}  // namespace deepassay::app
