#include <algorithm>
#include <map>

#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "data/sources/media_folder.hpp"
#include "data/sources/sources.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::vector<Path> cifar_batches(const Path& folder, bool for_training) {
  Names names{"test_batch.bin", "test.bin"};
  if (for_training) {
    names = {"train.bin"};
    for (int number = 1; number <= 5; ++number)
      names.push_back(fmt::format("data_batch_{}.bin", number));
  }
  std::vector<Path> batches;
  for (const std::string& name : names) {
    if (fs::exists(folder / name)) batches.push_back(folder / name);
  }
  return batches;
}

void require_train_or_test(const SetSource& source) {
  if (source.is_train() || source.setting.name == "test") return;
  source.setting.fail(
      "the folder holds only a training and a test set; write {{split: FRACTION}} for another");
}

std::optional<Path> mnist_file(const Path& folder, bool for_training, std::string_view kind) {
  for (const char* ending : {"", ".gz"}) {
    Path path =
        folder / fmt::format("{}-{}-ubyte{}", for_training ? "train" : "t10k", kind, ending);
    if (fs::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

/// Reads the four idx files of MNIST and its relatives, under their usual names.
bool read_mnist(const SetSource& source, const Path& folder, RawSet& set) {
  const std::optional<Path> images = mnist_file(folder, source.is_train(), "images-idx3");
  const std::optional<Path> labels = mnist_file(folder, source.is_train(), "labels-idx1");
  if (!images || !labels) return false;
  require_train_or_test(source);
  source.allow_keys_of("MNIST or CIFAR");
  set.inputs = {SourcedArray{read_array(*images), images->string()}};
  set.labels = {read_array(*labels), labels->string()};
  return true;
}

void read_classes(const SetSource& source, const Path& folder, RawSet& set) {
  const Names found = subfolders(folder);
  if (source.is_train()) source.training_form.class_names = found;
  const bool follows = !source.training_form.class_names.empty();
  set.class_names = follows ? source.training_form.class_names : found;
  if (found.empty() || (source.is_train() && found.size() < 2)) {
    throw InputError("{}: needs a folder of images or WAV files for each class, but has {}",
                     folder.string(), count_of(found.size(), "folder"));
  }
  if (std::ranges::count(found, "train") > 0 && std::ranges::count(found, "test") > 0)
    throw InputError("{}: holds the sets, not their classes; name its folder {}", folder.string(),
                     quote(set.name));
  MediaForm form = source.training_form.media.with(source.setting);
  std::vector<Path> files;
  std::vector<float> labels;
  std::map<std::string_view, float> indices;
  for (const std::string& name : set.class_names)
    indices.emplace(name, static_cast<float>(indices.size()));
  for (const std::string& name : found) {
    if (!indices.contains(name)) {
      throw InputError("{}: the training set lacks this class: {}", (folder / name).string(),
                       unknown_name("class", name, set.class_names));
    }
    const std::vector<Path> own = list_media(folder / name, source.warnings, form.ignored);
    if (own.empty() && source.is_train())
      throw InputError("{}: has no image or WAV file; fill or remove it", (folder / name).string());
    files.insert(files.end(), own.begin(), own.end());
    labels.resize(files.size(), indices.at(name));
  }
  const Array all({std::ssize(files)}, std::move(labels));
  const std::vector<std::size_t> rows = source.taken_rows(all);
  std::vector<Path> taken;
  taken.reserve(rows.size());
  for (const std::size_t row : rows) taken.push_back(std::move(files[row]));
  set.inputs = {read_media(files_on_disk(std::move(taken)), form, folder.string(), source.media)};
  set.labels = {all.select(rows), folder.string()};
  if (source.is_train()) source.training_form.media = form;
}

/// Hugging Face's repositories keep the parts in a folder named "data".
std::vector<Path> parquet_files(const Path& top) {
  const Path folder = subfolders(top) == Names{"data"} ? top / "data" : top;
  if (!subfolders(folder).empty()) return {};
  std::vector<Path> files = list_folder(folder);
  std::erase_if(files, [](const Path& file) { return file.extension() != ".parquet"; });
  note_listing(folder / "*.parquet", files);
  return files;
}

/// Returns the set that a file such as train-00000.parquet or mnist_train.parquet is named after,
/// or an empty name. That is `wanted` or one of the usual sets.
std::string set_named_by(const Path& file, const std::string& wanted) {
  const Names known{wanted, "train", "test", "validation", "val", "valid", "dev", "eval"};
  const auto spaced = [](std::string name) {
    std::ranges::replace_if(name, [](char c) { return c == '-' || c == '_' || c == '.'; }, ' ');
    return " " + to_lower(name) + " ";
  };
  const std::string words = spaced(file.stem());
  const auto place = [&](const std::string& name) { return words.find(spaced(name)); };
  const std::string first = std::ranges::min(known, {}, place);
  return place(first) == std::string::npos ? "" : first;
}

bool read_parts(const SetSource& source, const Path& folder, RawSet& set) {
  if (parquet_files(folder).empty()) return false;
  std::vector<DataFile> parts;
  for (const Path& path : table_parts(folder, set.name)) parts.push_back(DataFile::open(path));
  if (parts.empty()) {
    source.setting.fail("no file in {} is named after this set; list its files under 'path'",
                        folder.string());
  }
  read_table_source(source, parts, set);
  return true;
}

}  // namespace

std::vector<Path> table_parts(const Path& folder, const std::string& set) {
  const std::vector<Path> files = parquet_files(folder);
  std::map<std::string, std::vector<Path>> by_set;
  for (const Path& file : files) by_set[set_named_by(file, set)].push_back(file);
  return by_set.size() > 1 ? by_set[set] : files;
}

bool holds_test_set(const Path& path) {
  if (fs::is_directory(path)) {
    const std::vector<Path> parts = table_parts(path, "test");
    return !cifar_batches(path, false).empty() || mnist_file(path, false, "images-idx3") ||
           (!parts.empty() && parts != table_parts(path, "train"));
  }
  const DataFile file = DataFile::open(path);
  const auto is_for_test = [](const std::string& name) {
    return to_lower(name).find("test") != std::string::npos;
  };
  return file.is_archive() &&
         std::ranges::count_if(naming_errors(path.string(), [&] { return file.archive(); }).names,
                               is_for_test) >= 2;
}

void read_folder(const SetSource& source, const Path& path, RawSet& set) {
  try {
    if (fs::exists(path / "data_batch_1")) {
      source.setting.fail(
          "{} holds CIFAR's Python version, whose pickles are never loaded; download its binary "
          "version",
          path.string());
    }
    if (fs::exists(path / "dataset_info.json") && fs::exists(path / "state.json")) {
      source.setting.fail(
          "{} holds Arrow files, as save_to_disk writes them; save the dataset with to_parquet",
          path.string());
    }
    if (const std::vector<Path> batches = cifar_batches(path, source.is_train());
        !batches.empty()) {
      require_train_or_test(source);
      read_cifar(source, batches, set);
      return;
    }
    if (read_mnist(source, path, set) || read_parts(source, path, set)) return;
    source.allow_keys_of("class folders");
    read_classes(source, path, set);
  } catch (const fs::filesystem_error& error) {
    source.setting.fail("{}: cannot be read: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace deepassay
