// This file reads data sets whose files hold arrays.
#include <algorithm>
#include <map>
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
  const std::vector<bool> holds_ids = find_id_columns(csv);
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    const std::string& name = csv.names()[column];
    if (lists("drop", name)) {
      choice.drop.push_back(name);
    } else if (!lists("ids", name) && holds_ids[column]) {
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

/// Words are numbered in sorted order, as scikit-learn's LabelEncoder numbers them.
void set_word_labels(const Names& words, const std::string& source, RawSet& set) {
  std::map<std::string_view, float> indices;
  for (const std::string& word : words) indices.emplace(word, 0);
  for (auto& [word, index] : indices) {
    if (word.empty())
      throw InputError("{}: a label is blank; fill it in or remove its row", source);
    index = static_cast<float>(set.class_names.size());
    set.class_names.emplace_back(word);
  }
  std::vector<float> labels;
  labels.reserve(words.size());
  for (const std::string& word : words) labels.push_back(indices.at(word));
  set.labels = {Array({std::ssize(words)}, std::move(labels)), source};
  set.has_own_words = true;
}

/// A column of words does not show whether its first is a header, but the number of rows does.
std::optional<Names> read_label_words(const Path& path, CsvOptions options, const RawSet& set) {
  const DataFile file = DataFile::open(path);
  std::optional<Names> words = read_words(file, options);
  if (!words || options.header || set.inputs.empty() ||
      words->size() == set.inputs[0].values.rows())
    return words;
  options.header = words->size() > set.inputs[0].values.rows();
  return read_words(file, options);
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
      return SourcedArray{
          opened.is_table() ? naming_errors(path.string(), columns) : read_array(path, options),
          path.string()};
    });
  };
  for (const Setting& file : setting.at("x").items()) set.inputs.push_back(read_named(file));
  const Setting& y = setting.at("y");
  const Path labels = source.folder / y.text();
  if (const auto words = y.placing_errors([&] { return read_label_words(labels, options, set); })) {
    set_word_labels(*words, labels.string(), set);
  } else {
    set.labels = read_named(y);
  }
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
    const std::string name = y != nullptr ? labels : usual_name(archive, set.name, {"y", "labels"});
    if (const std::optional<Names> words = archive.read_words(name)) {
      set_word_labels(*words, quote(name), set);
    } else {
      set.labels = read_named(name);
    }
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
          "{} is not a whole batch of CIFAR's binary version, and only those or the parts of a "
          "Parquet or JSON table can be listed",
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
