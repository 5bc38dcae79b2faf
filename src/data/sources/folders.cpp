#include <algorithm>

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
    throw InputError("{}: needs a folder of PNG, JPEG or WAV files for each class, but has {}",
                     folder.string(), count_of(found.size(), "folder"));
  }
  if (std::ranges::count(found, "train") > 0 && std::ranges::count(found, "test") > 0)
    throw InputError("{}: holds the sets, not their classes; name its folder {}", folder.string(),
                     quote(set.name));
  MediaForm form = source.training_form.media.with(source.setting);
  std::vector<Path> files;
  std::vector<float> labels;
  for (const std::string& name : found) {
    const auto known = std::ranges::find(set.class_names, name);
    if (known == set.class_names.end()) {
      throw InputError("{}: the training set lacks this class: {}", (folder / name).string(),
                       unknown_name("class", name, set.class_names));
    }
    const std::vector<Path> own = list_media(folder / name, source.warnings, form.ignored);
    if (own.empty() && source.is_train())
      throw InputError("{}: has no PNG, JPEG or WAV file; fill or remove it",
                       (folder / name).string());
    files.insert(files.end(), own.begin(), own.end());
    labels.resize(files.size(), static_cast<float>(known - set.class_names.begin()));
  }
  set.inputs = {read_media(files, form, folder.string())};
  set.labels = {Array({std::ssize(files)}, std::move(labels)), folder.string()};
  if (source.is_train()) source.training_form.media = form;
}

}  // namespace

bool holds_test_set(const Path& path) {
  if (fs::is_directory(path))
    return !cifar_batches(path, false).empty() || mnist_file(path, false, "images-idx3");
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
    if (const std::vector<Path> batches = cifar_batches(path, source.is_train());
        !batches.empty()) {
      require_train_or_test(source);
      read_cifar(source, batches, set);
      return;
    }
    if (read_mnist(source, path, set)) return;
    source.allow_keys_of("class folders");
    read_classes(source, path, set);
  } catch (const fs::filesystem_error& error) {
    source.setting.fail("{}: cannot be read: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace deepassay
