#include <algorithm>

#include "subject/sources/sources.hpp"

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

Names subfolders(const Path& folder) {
  Names names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !is_hidden(entry.path())) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void read_classes(const Source& source, const Path& folder, RawSet& set) {
  const Names found = subfolders(folder);
  if (source.is_train()) source.precedent.class_names = found;
  const bool follows = !source.precedent.class_names.empty();
  set.class_names = follows ? source.precedent.class_names : found;
  if (found.empty() || (source.is_train() && found.size() < 2)) {
    throw InputError("{}: needs a folder of PNG, JPEG or WAV files for each class, but has {}",
                     folder.string(), count_of(found.size(), "folder"));
  }
  if (std::ranges::count(found, "train") > 0 && std::ranges::count(found, "test") > 0)
    throw InputError("{}: holds the sets, not their classes; name its folder {}", folder.string(),
                     quote(set.name));
  std::vector<Path> files;
  std::vector<float> labels;
  for (const std::string& name : found) {
    const auto known = std::ranges::find(set.class_names, name);
    if (known == set.class_names.end()) {
      throw InputError("{}: the training set lacks this class: {}", (folder / name).string(),
                       unknown_name("class", name, set.class_names));
    }
    const std::vector<Path> own = list_media(folder / name, source.warnings);
    if (own.empty() && source.is_train())
      throw InputError("{}: has no PNG, JPEG or WAV file; fill or remove it",
                       (folder / name).string());
    files.insert(files.end(), own.begin(), own.end());
    labels.resize(files.size(), static_cast<float>(known - set.class_names.begin()));
  }
  MediaForm form = source.precedent.media.with(source.setting);
  set.inputs = {read_media(files, form, folder.string())};
  set.labels = {Array({std::ssize(files)}, std::move(labels)), folder.string()};
  if (source.is_train()) source.precedent.media = form;
}

}  // namespace

void read_folder(const Source& source, const Path& path, RawSet& set) {
  try {
    if (fs::exists(path / "data_batch_1")) {
      source.setting.fail(
          "{} holds CIFAR's Python version, whose pickles are never loaded; download its binary "
          "version",
          path.string());
    }
    if (const std::vector<Path> batches = cifar_batches(path, source.is_train());
        !batches.empty()) {
      read_cifar(source, batches, set);
      return;
    }
    source.allow_only({"path", "size", "color", "length"});
    read_classes(source, path, set);
  } catch (const fs::filesystem_error& error) {
    source.setting.fail("{}: cannot be read: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace deepassay
