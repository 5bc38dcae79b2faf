#include "cli/session.hpp"
#include "core/platform.hpp"
#include "embedded/digits.hpp"
#include "formats/data_file.hpp"
#include "formats/npz.hpp"

namespace deepassay::cli {
namespace {

constexpr std::int64_t side = 28;
constexpr std::size_t row_size = (side * side) + 1;
constexpr std::size_t training_digits = 4000;

/// 5,000 rows, sorted by class: 784 pixels, then the label.
Array read_digits() {
  const Path path =
      executable_path().parent_path().parent_path() / "share/deepassay/mnist_5k.csv.gz";
  if (!std::filesystem::exists(path)) {
    throw InputError("{}: the demo's digits are missing; build or install deepassay again",
                     path.string());
  }
  Array table = read_array(path, {.header = false});
  if (table.shape() != Shape{5000, row_size}) {
    throw InputError("{}: these are not the demo's digits; build or install deepassay again",
                     path.string());
  }
  return table;
}

std::string archive_of(const Array& table, std::span<const std::size_t> rows) {
  std::vector<std::uint8_t> images;
  std::vector<std::uint8_t> labels;
  for (const std::size_t row : rows) {
    const std::span<const float> values = table.values<float>().subspan(row * row_size, row_size);
    for (const float pixel : values.first(row_size - 1))
      images.push_back(static_cast<std::uint8_t>(pixel));
    labels.push_back(static_cast<std::uint8_t>(values.back()));
  }
  return to_npz({{"x", Array({std::ssize(rows), side, side}, images)},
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

}  // namespace

Exit run_demo(CommonFlags common, const MutateFlags& flags, const Path& folder, bool runs_all) {
  common.project = common.project.value_or(folder / "deepassay.yaml");
  write_demo(common.project_file());
  std::cerr << fmt::format("Testing a digit classifier on MNIST; its project file is {}\n",
                           common.project_file().string());
  return runs_all ? run_all(common, flags, {}) : run_mutate(common, flags);
}

}  // namespace deepassay::cli
