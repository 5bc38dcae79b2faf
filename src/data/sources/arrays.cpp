// This file reads data sets whose files hold arrays.
#include <algorithm>
#include <sstream>

#include "data/sources/sources.hpp"
#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "formats/table_ids.hpp"

namespace deepassay {
namespace {

/// Finds the array `x`, or `x_train`, `train_images` and the like in an archive of several sets.
std::string usual_name(const NamedArrays& archive, const std::string& set, const Names& words) {
  Names sets{set};
  if (set == "validation") sets.insert(sets.end(), {"val", "valid"});
  Names candidates;
  for (const std::string& word : words) {
    for (const std::string& part : sets)
      candidates.insert(candidates.end(),
                        {fmt::format("{}_{}", word, part), fmt::format("{}_{}", part, word),
                         fmt::format("{}/{}", part, word)});
  }

  candidates.insert(candidates.end(), words.begin(), words.end());
  for (const std::string& candidate : candidates) {
    const auto found = std::ranges::find(archive.names, candidate, to_lower);
    if (found != archive.names.end()) return *found;
  }
  return words[0];
}

Names cifar_class_names(const Path& folder) {
  Names names;
  for (const char* file : {"batches.meta.txt", "fine_label_names.txt"}) {
    if (!std::filesystem::exists(folder / file)) continue;
    std::istringstream lines(read_file(folder / file, 100'000));
    for (std::string name; lines >> name;) names.push_back(name);
  }
  return names;
}

/// Reads a CSV of numbers, without the columns under `drop` and the ids that the set does not ask
/// for. Adds those ids to `left_out`.
Array read_columns(const SetSource& source, const Csv& csv, Names& left_out) {
  const auto lists = [&](std::string_view key, const std::string& name) {
    return source.option(key) != nullptr &&
           std::ranges::count(source.option(key)->texts(), name) > 0;
  };
  ColumnChoice choice;
  Names ids;
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    const std::string& name = csv.names()[column];
    if (lists("drop", name)) {
      choice.drop.push_back(name);
    } else if (!lists("ids", name) && holds_ids(csv, column)) {
      ids.push_back(name);
    }
  }
  if (ids.size() < choose_columns(csv, choice).features.size()) {
    for (const std::string& name : ids) {
      choice.drop.push_back(name);
      if (std::ranges::count(left_out, name) == 0) left_out.push_back(name);
    }
  }
  return read_table(csv, choose_columns(csv, choice)).features;
}

}  // namespace

void read_array_files(const SetSource& source, RawSet& set) {
  const Setting& setting = source.setting;
  if (setting.find("label") != nullptr) setting.fail("'path' is missing");
  source.allow_keys_of("array files");
  const CsvOptions options = csv_options(source);
  const auto read_named = [&](const Setting& file) {
    const Path path = source.folder / file.text();
    return file.placing_errors([&] {
      const DataFile opened = DataFile::open(path);
      const auto columns = [&] {
        return read_columns(source, opened.table(options), set.columns_named_as_ids);
      };
      return SourcedArray{opened.format == DataFile::Format::csv
                              ? naming_errors(path.string(), columns)
                              : read_array(path, options),
                          path.string()};
    });
  };
  for (const Setting& file : setting.at("x").items()) set.inputs.push_back(read_named(file));
  set.labels = read_named(setting.at("y"));
  if (!set.columns_named_as_ids.empty() && source.is_train())
    source.warnings.push_back(ids_left_out(set.columns_named_as_ids));
}

void read_archive(const SetSource& source, const DataFile& file, RawSet& set) {
  source.allow_keys_of("an archive");
  const Setting* x = source.option("x");
  const Setting* y = source.option("y");
  Names inputs = x != nullptr ? x->texts() : Names();
  const std::string labels = y != nullptr ? y->text() : "";
  naming_errors(file.path.string(), [&] {
    const NamedArrays archive = file.archive();
    const auto read_named = [&](const std::string& name) {
      return SourcedArray{archive.read(name),
                          fmt::format("{} in {}", quote(name), file.path.string())};
    };
    if (x == nullptr) inputs = {usual_name(archive, set.name, {"x", "images", "data"})};
    for (const std::string& name : inputs) set.inputs.push_back(read_named(name));
    set.labels = read_named(y != nullptr ? labels : usual_name(archive, set.name, {"y", "labels"}));
  });
}

void read_cifar(const SetSource& source, const std::vector<Path>& batches, RawSet& set) {
  source.allow_keys_of("MNIST or CIFAR");
  if (batches.empty()) source.setting.fail("the list of files is empty");
  std::vector<Bytes> contents;
  for (const Path& path : batches) {
    const DataFile file = source.setting.placing_errors([&] { return DataFile::open(path); });
    if (file.format != DataFile::Format::cifar) {
      source.setting.fail(
          "{} is not a whole batch of CIFAR's binary version, and only those can be listed",
          path.string());
    }
    contents.push_back(file.content);
  }
  const LabelledImages all = parse_cifar(contents);
  set.inputs = {{all.images, batches[0].string(), SourcedArray::Kind::images}};
  set.labels = {all.labels, batches[0].string()};
  set.class_names = cifar_class_names(batches[0].parent_path());
}

}  // namespace deepassay
