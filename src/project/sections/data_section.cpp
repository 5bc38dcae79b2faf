#include "project/sections/data_section.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "data/sources/sources.hpp"
#include "project/keys.hpp"
#include "project/sets/split.hpp"

namespace deepassay {
namespace {

void require_finite(const SourcedArray& array) {
  if (array.values.dtype() != DType::f32 && array.values.dtype() != DType::f64) return;
  visit_dtype(array.values.dtype(), [&]<class T>(T value) {
    const std::string_view bytes = array.values.bytes();
    for (std::size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
      std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
      if (std::abs(static_cast<double>(value)) <= std::numeric_limits<float>::max()) continue;
      throw InputError("{}: row {} (from 0) holds {}; fill in or remove such values", array.source,
                       i / (array.values.size() / array.values.rows()),
                       std::isnan(value) ? "NaN" : "an infinite or too large number");
    }
  });
}

void check_arrays(const RawSet& set) {
  std::vector<SourcedArray> arrays = set.inputs;
  if (arrays.empty()) throw InputError("'x' names no input");
  arrays.push_back(set.labels);
  for (const SourcedArray& array : arrays) {
    if ((array.values.empty() && !array.texts) || array.values.rows() == 0) {
      throw InputError("{}: holds no samples; its shape is {}", array.source,
                       to_text(array.values.shape()));
    }
    if (array.values.rows() != arrays[0].values.rows()) {
      throw InputError("{} has {} rows, but {} has {}; each sample needs one row in each",
                       arrays[0].source, arrays[0].values.rows(), array.source,
                       array.values.rows());
    }
    // Tables and clips have checked their values, and a table may have left gaps to be filled.
    if (array.kind != SourcedArray::Kind::table && array.kind != SourcedArray::Kind::audio)
      require_finite(array);
  }
}

std::vector<float> column_means(const RawSet& train, std::size_t input) {
  const Array& table = train.inputs[input].values;
  const std::vector<float> cells =
      (train.picked.empty() ? table : table.select(train.picked)).to_floats();
  std::vector<float> means(table.size() / table.rows());
  for (std::size_t column = 0; column < means.size(); ++column) {
    double sum = 0;
    double count = 0;
    for (std::size_t at = column; at < cells.size(); at += means.size()) {
      if (std::isnan(cells[at])) continue;
      sum += cells[at];
      ++count;
    }
    if (count == 0)
      train.fail("a column of {} has no value at all; drop it", train.inputs[input].source);
    means[column] = static_cast<float>(sum / count);
  }
  return means;
}

/// Gaps are filled with the means of the training rows alone, so this must run after the splits.
void fill_gaps(std::vector<RawSet>& sets, Names& warnings) {
  const RawSet train = sets[0];
  for (RawSet& set : sets) {
    for (std::size_t i = 0; i < set.inputs.size(); ++i) {
      if (set.inputs[i].kind != SourcedArray::Kind::table) continue;
      std::vector<float> cells = set.inputs[i].values.to_floats();
      if (std::ranges::none_of(cells, [](float cell) { return std::isnan(cell); })) continue;
      if (i >= train.inputs.size() ||
          train.inputs[i].sample_shape() != set.inputs[i].sample_shape())
        set.fail("its gaps are filled from the training set, whose columns differ");
      if (set.stands_in)
        warnings.emplace_back("without a training set, 'missing: mean' uses the test set's means");
      const std::vector<float> means = column_means(train, i);
      for (std::size_t at = 0; at < cells.size(); ++at) {
        if (std::isnan(cells[at])) cells[at] = means[at % means.size()];
      }
      set.inputs[i].values = Array(set.inputs[i].values.shape(), std::move(cells));
    }
  }
}

void read_file_source(SetSource& source, const Path& path, RawSet& set) {
  const DataFile file = source.setting.placing_errors([&] { return DataFile::open(path); });
  if (file.is_archive()) {
    read_archive(source, file, set);
  } else if (file.format == DataFile::Format::cifar && source.option("label") == nullptr) {
    read_cifar(source, {path}, set);
  } else if (file.format == DataFile::Format::npy || file.format == DataFile::Format::idx) {
    source.setting.fail(
        "{} holds one array, but a set needs inputs and labels; write {{x: FILE, y: FILE}}",
        path.string());
  } else {
    read_table_source(source, {&file, 1}, set);
  }
}

void read_listed_files(SetSource& source, const std::vector<Path>& paths, RawSet& set) {
  std::vector<DataFile> parts;
  for (const Path& path : paths) {
    parts.push_back(source.setting.placing_errors([&] { return DataFile::open(path); }));
    if (!parts[0].is_typed_table()) break;
  }
  if (parts.empty() || !parts[0].is_typed_table()) {
    read_cifar(source, paths, set);
  } else {
    read_table_source(source, parts, set);
  }
}

void check_source_keys(const Setting& set, std::string_view form) {
  if (set.is_map())
    check_keys(set, keys_of(fmt::format("data.SET (as {})", form)) + keys_of("data.SET"));
}

RawSet read_source(SetSource source) {
  const Setting& setting = source.setting;
  RawSet set{.name = setting.name, .place = setting.place};
  if (setting.is_map() && setting.find("path") == nullptr) {
    read_array_files(source, set);
  } else {
    std::vector<Path> paths;
    for (const std::string& name : (setting.is_map() ? setting.at("path") : setting).texts())
      paths.push_back(source.folder / name);
    if (paths.size() != 1) {
      read_listed_files(source, paths, set);
    } else if (std::filesystem::is_directory(paths[0])) {
      read_folder(source, paths[0], set);
    } else {
      read_file_source(source, paths[0], set);
    }
  }
  setting.placing_errors([&] { check_arrays(set); });
  return thin_and_shuffle(set, setting);
}

/// Reads the sets that have files of their own, in the order of `settings`.
class SourceReader {
 public:
  SourceReader(std::span<const Setting* const> settings, const Path& folder, Names& warnings,
               MediaReading media)
      : settings_(settings), folder_(folder), warnings_(warnings), media_(std::move(media)) {}

  RawSet read(std::size_t index) {
    try {
      return read_one(index);
    } catch (const InputError&) {
      if (media_.unreadable.empty()) throw;
    }
    // The other sets are read too, so that one message names all unreadable files.
    for (std::size_t later = index + 1; later < settings_.size(); ++later) {
      try {
        if (!is_split(*settings_[later]) && settings_[later] != settings_[index]) read_one(later);
      } catch (const InputError&) {
        continue;
      }
    }
    media_.refuse_unreadable();
  }

 private:
  RawSet read_one(std::size_t index) {
    const Setting& setting = *settings_[index];
    return read_source(
        {setting, folder_, form_, warnings_, check_source_keys, media_,
         [&](const Array& labels) { return taken_rows({.labels = {labels}}, setting); },
         index == 0});
  }

  std::span<const Setting* const> settings_;
  const Path& folder_;
  Names& warnings_;
  MediaReading media_;
  TrainingSetForm form_;
};

}  // namespace

RawSet RawSet::select(const std::vector<std::size_t>& rows) const {
  RawSet part = *this;
  part.picked = rows;
  for (std::size_t& row : part.picked) row = picked.empty() ? row : picked[row];
  part.labels.values = labels.values.select(rows);
  return part;
}

std::vector<RawSet> read_sets(const Setting& data, const Path& folder, Names& warnings,
                              MediaReading media) {
  const Setting* train = data.find("train");
  std::vector<const Setting*> settings{train != nullptr ? train : &data.at("test"),
                                       &data.at("test")};
  for (const Setting& other : data.entries()) {
    if (&other != settings[0] && &other != settings[1]) settings.push_back(&other);
  }
  if (is_split(*settings[0])) settings[0]->fail("other sets are split off this one; name its file");
  SourceReader reader(settings, folder, warnings, std::move(media));
  std::vector<RawSet> sets{reader.read(0)};
  const std::size_t source_rows = sets[0].rows();
  if (train == nullptr) {
    sets.push_back(sets[0]);
    sets[0].name = "train";
    sets[0].stands_in = true;
  }
  for (const Setting* setting : std::span(settings).subspan(sets.size())) {
    if (train == nullptr && is_split(*setting))
      setting->fail("it is split off the training set, which is missing");
    RawSet set =
        is_split(*setting) ? split_off(*setting, source_rows, sets[0]) : reader.read(sets.size());
    sets.push_back(std::move(set));
  }
  fill_gaps(sets, warnings);
  return sets;
}

}  // namespace deepassay
