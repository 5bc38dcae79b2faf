// Sets whose files hold arrays.
#include <algorithm>
#include <sstream>

#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "subject/sources/sources.hpp"

namespace deepassay {
namespace {

/// `x`, or `x_train`, `train_images` and the like where one archive holds several sets.
std::string usual_name(const Archive& archive, const std::string& set, const Names& words) {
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

}  // namespace

void read_array_files(const Source& source, RawSet& set) {
  const Setting& setting = source.setting;
  if (setting.find("label") != nullptr) setting.fail("'path' is missing");
  source.allow_only({"x", "y", "header", "delimiter", "decimal", "path", "split"});
  const CsvOptions options = csv_options(source);
  const auto read_named = [&](const Setting& file) {
    const Path path = source.folder / file.text();
    return file.placing_errors(
        [&] { return SourcedArray{read_array(path, options), path.string()}; });
  };
  for (const Setting& file : setting.at("x").items()) set.inputs.push_back(read_named(file));
  set.labels = read_named(setting.at("y"));
}

void read_archive(const Source& source, const DataFile& file, RawSet& set) {
  source.allow_only({"path", "x", "y"});
  const Setting* x = source.option("x");
  const Setting* y = source.option("y");
  Names inputs = x != nullptr ? x->texts() : Names();
  const std::string labels = y != nullptr ? y->text() : "";
  naming_errors(file.path.string(), [&] {
    const Archive archive = file.archive();
    const auto read_named = [&](const std::string& name) {
      return SourcedArray{archive.read(name),
                          fmt::format("{} in {}", quote(name), file.path.string())};
    };
    if (x == nullptr) inputs = {usual_name(archive, set.name, {"x", "images", "data"})};
    for (const std::string& name : inputs) set.inputs.push_back(read_named(name));
    set.labels = read_named(y != nullptr ? labels : usual_name(archive, set.name, {"y", "labels"}));
  });
}

void read_cifar(const Source& source, const std::vector<Path>& batches, RawSet& set) {
  source.allow_only({"path"});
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
