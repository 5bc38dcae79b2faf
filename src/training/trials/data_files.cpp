#include "training/trials/data_files.hpp"

#include <algorithm>
#include <ranges>

#include "data/view.hpp"

namespace deepassay {
namespace {

bool is_read_by(const Program& program, const std::string& file) {
  Names known = program.description.at("files");
  known.insert(known.end(), program.raw_files.begin(), program.raw_files.end());
  return std::ranges::any_of(
      known, [&](const std::string& name) { return Path(name).lexically_normal() == file; });
}

std::pair<std::size_t, std::size_t> read_rows(const Setting& entry, std::size_t rows) {
  const Setting* range = entry.is_map() ? entry.find("rows") : nullptr;
  if (range == nullptr) return {0, rows};
  if (range->items().size() != 2) range->fail("write [FIRST, END], with END not included");
  const std::int64_t first = range->items()[0].integer(0, static_cast<std::int64_t>(rows) - 1);
  return {first, range->items()[1].integer(first + 1, static_cast<std::int64_t>(rows))};
}

}  // namespace

Options data_files_keys() {
  return {key_option("train", "The file that it trains on, or a list of them"),
          key_option("test", "The same for its test data")};
}

Options data_file_keys() {
  return {key_option("path", "An npz, CSV or CIFAR file with inputs and labels"),
          key_option("x", "The inputs' array in that file, or without `path` their own file"),
          key_option("y", "The same for the labels"),
          key_option("label", "A table's column of labels [the last]"),
          key_option("drop", "Columns that are no inputs"),
          key_option("header", "Whether a table's first row holds names [guessed]"),
          key_option("rows", "[FIRST, END], with END not included [all]")};
}

DataFiles::DataFiles(const Setting& section, const Program& program) {
  check_keys(section, data_files_keys());
  for (const Setting& entry : section.at("train").items()) add(entry, false, program);
  if (const Setting* test = section.find("test")) {
    for (const Setting& entry : test->items()) add(entry, true, program);
  }
}

std::string DataFiles::open(const Setting& name, const CsvColumns& columns,
                            const Program& program) {
  const std::string file =
      (program.folder / name.text()).lexically_normal().lexically_relative(program.folder).string();
  if (!exists(program.folder / file)) name.fail("there is no {}", (program.folder / file).string());
  description_ += fmt::format("{} {} {} {};", file, columns.label.value_or(""),
                              join_words(columns.dropped), columns.has_header.value_or(false));
  if (!files_.contains(file))
    name.placing_errors(
        [&] { files_.emplace(file, EditableFile(program.folder / file, columns)); });
  if (!is_read_by(program, file)) unread_.push_back(file);
  return file;
}

DataFiles::ArrayPlace DataFiles::array_in(const std::string& file, const Setting& entry,
                                          const std::string& part, bool is_test) const {
  const ArraysByName& arrays = files_.at(file).arrays();
  const auto keys = std::views::keys(arrays);
  const Names names(keys.begin(), keys.end());
  const Setting* given =
      entry.is_map() && entry.find("path") != nullptr ? entry.find(part) : nullptr;
  if (given != nullptr) {
    if (!arrays.contains(given->text()))
      given->fail("{}", unknown_name("array", given->text(), names));
    return {file, given->text()};
  }
  const std::string set = is_test ? "test" : "train";
  for (const std::string& usual :
       {fmt::format("{}_{}", part, set), fmt::format("{}_{}", set, part), part}) {
    const auto found = std::ranges::find(names, usual, to_lower);
    if (found != names.end()) return {file, *found};
  }
  if (names.size() == 1 && entry.is_map() && entry.find("path") == nullptr) return {file, names[0]};
  entry.fail(
      "which array of {} is {}? Write {{path: FILE, x: NAME, y: NAME}}, or {{x: FILE, y: FILE}}",
      file, part == "x" ? "the inputs" : "the labels");
}

const Array& DataFiles::array_at(const ArrayPlace& place) const {
  return files_.at(place.file).arrays().at(place.array);
}

void DataFiles::add(const Setting& entry, bool is_test, const Program& program) {
  CsvColumns columns{.label = "-1"};
  if (entry.is_map()) {
    check_keys(entry, data_file_keys());
    if (const Setting* header = entry.find("header")) columns.has_header = header->flag();
    if (const Setting* label = entry.find("label")) columns.label = label->text();
    if (const Setting* dropped = entry.find("drop")) columns.dropped = dropped->texts();
  }
  const bool is_pair = entry.is_map() && entry.find("path") == nullptr;
  const char* labels_key = is_pair ? "y" : "path";
  const std::string labels_file =
      open(entry.is_map() ? entry.at(labels_key) : entry, columns, program);
  const std::string inputs_file =
      is_pair ? open(entry.at("x"), {{}, columns.dropped, columns.has_header}, program)
              : labels_file;
  const auto& [x, y] = places_.emplace_back(array_in(inputs_file, entry, "x", is_test),
                                            array_in(labels_file, entry, "y", is_test));
  DataTable table{labels_file, is_test, array_at(x), array_at(y), tables_.size()};
  if (table.y.empty() || (!table.x.empty() && table.x.rows() != table.y.rows()))
    entry.fail("it has {} inputs and {} labels", table.x.rows(), table.y.rows());
  const auto [first, end] = read_rows(entry, table.y.rows());
  if (end - first < table.y.rows()) {
    if (!table.x.empty()) table.x = table.x.select(index_range(first, end));
    table.y = table.y.select(index_range(first, end));
    table.first_row = first;
  }
  for (const DataTable& other : tables_) {
    const ArrayPlace& theirs = places_[other.index].second;
    if (theirs.file == y.file && theirs.array == y.array &&
        first < other.first_row + other.y.rows() && other.first_row < end)
      entry.fail("some of these rows of {} are listed already; tell them apart with 'rows'",
                 y.file);
  }
  description_ += fmt::format("{} {} {} {} {};", is_test, x.array, y.array, first, end);
  tables_.push_back(std::move(table));
}

bool DataFiles::takes_any_type() const {
  return std::ranges::all_of(
      places_, [&](const auto& places) { return files_.at(places.first.file).takes_any_type(); });
}

std::map<std::string, Path> DataFiles::write_copies(const std::vector<DataTable>& tables,
                                                    const Path& folder) const {
  std::map<std::string, ArraysByName> contents;
  for (const auto& [name, file] : files_) contents[name] = file.arrays();
  for (const DataTable& table : tables) {
    const auto put = [&](const ArrayPlace& place, const Array& rows) {
      Array& whole = contents.at(place.file).at(place.array);
      whole = spliced(whole, rows, table.first_row);
    };
    put(places_[table.index].first, table.x);
    put(places_[table.index].second, table.y);
  }
  std::map<std::string, Path> copies;
  for (const auto& [name, arrays] : contents) {
    const Path copy = folder / std::to_string(copies.size()) / Path(name).filename();
    write_atomically(copy, files_.at(name).content_with(arrays));
    copies[name] = copy;
  }
  return copies;
}

}  // namespace deepassay
