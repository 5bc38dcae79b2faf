#include "subject/data_section.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "formats/bytes.hpp"
#include "formats/data_file.hpp"
#include "formats/npz.hpp"
#include "formats/table.hpp"

namespace deepassay {
namespace {

const Setting* option(const Setting& set, std::string_view key) {
  return set.is_map() ? set.find(key) : nullptr;
}

Names names_under(const Setting& set, std::string_view key, Names fallback = {}) {
  const Setting* names = option(set, key);
  return names != nullptr ? names->texts() : std::move(fallback);
}

CsvOptions csv_options(const Setting& set) {
  CsvOptions options;
  if (const Setting* header = option(set, "header")) options.header = header->flag();
  if (const Setting* mark = option(set, "decimal"))
    options.decimal_mark = mark->word({".", ","})[0];
  if (const Setting* delimiter = option(set, "delimiter")) {
    const std::string word = delimiter->word({",", ";", "|", "\t", " ", "tab", "space"});
    options.delimiter = word == "tab" ? '\t' : word[0];
    if (word == "space") options.delimiter = ' ';
  }
  return options;
}

void require_finite(const SourcedArray& array) {
  visit_dtype(array.values.dtype(), [&]<class T>(T /*zero*/) {
    if constexpr (std::is_floating_point_v<T>) {
      const std::span<const T> values = array.values.values<T>();
      const auto bad = std::ranges::find_if(
          values, [](T value) { return !(std::abs(value) <= std::numeric_limits<float>::max()); });
      if (bad == values.end()) return;
      throw InputError("{}: row {} (from 0) holds {}; fill in or remove such values", array.source,
                       (bad - values.begin()) / (values.size() / array.values.rows()),
                       std::isnan(*bad) ? "NaN" : "an infinite or too large number");
    }
  });
}

void check_arrays(const RawSet& set) {
  std::vector<SourcedArray> arrays = set.inputs;
  if (arrays.empty()) throw InputError("'x' names no input");
  arrays.push_back(set.labels);
  for (const SourcedArray& array : arrays) {
    if (array.values.empty() || array.values.rows() == 0) {
      throw InputError("{}: holds no samples; its shape is {}", array.source,
                       to_text(array.values.shape()));
    }
    if (array.values.rows() != arrays[0].values.rows()) {
      throw InputError("{} has {} rows, but {} has {}; each sample needs one row in each",
                       arrays[0].source, arrays[0].values.rows(), array.source,
                       array.values.rows());
    }
    require_finite(array);
  }
}

/// Words are numbered by the training table, so without one they have no meaning.
void require_only_numbers(const Csv& csv, const TableSchema& schema) {
  for (const std::vector<Column>& columns : {schema.features, schema.labels}) {
    for (const Column& column : columns) {
      if (column.role != Column::Role::category) continue;
      throw InputError(
          "{} is a category, but the training set is not a table that could number its values; "
          "write the numbers that it uses",
          csv.describe_column(column.index));
    }
  }
}

class SetReader {
 public:
  SetReader(Path folder, Names& warnings) : folder_(std::move(folder)), warnings_(warnings) {}

  RawSet read(const Setting& setting) {
    if (!setting.is_scalar()) {
      setting.allow_only({"path", "x", "y", "label", "columns", "drop", "ids", "categories",
                          "header", "delimiter", "decimal"});
    }
    RawSet set{.name = setting.name, .place = setting.place};
    if (setting.is_scalar() || setting.find("path") != nullptr) {
      read_one_file(setting, set);
    } else {
      read_array_files(setting, set);
    }
    setting.placing_errors([&] { check_arrays(set); });
    return set;
  }

 private:
  void read_array_files(const Setting& setting, RawSet& set) const {
    if (setting.find("label") != nullptr) setting.fail("'path' is missing");
    setting.allow_only({"x", "y", "header", "delimiter", "decimal"});
    const CsvOptions options = csv_options(setting);
    const auto read_named = [&](const Setting& file) {
      const Path path = folder_ / file.text();
      return file.placing_errors(
          [&] { return SourcedArray{read_array(path, options), path.string()}; });
    };
    for (const Setting& file : setting.at("x").items()) set.inputs.push_back(read_named(file));
    set.labels = read_named(setting.at("y"));
  }

  void read_one_file(const Setting& setting, RawSet& set) {
    const Path path = folder_ / (setting.is_scalar() ? setting : setting.at("path")).text();
    DataFile file = setting.placing_errors([&] { return DataFile::open(path); });
    if (file.format == DataFile::Format::npz) {
      read_archive(setting, file, set);
    } else if (file.format == DataFile::Format::csv) {
      read_csv(setting, file, set);
    } else {
      setting.fail(
          "{} holds one array, but a set needs inputs and labels; write "
          "{{x: FILE, y: FILE}}",
          path.string());
    }
  }

  static void read_archive(const Setting& setting, DataFile& file, RawSet& set) {
    if (setting.is_map()) setting.allow_only({"path", "x", "y"});
    const Names inputs = names_under(setting, "x", {"x"});
    const std::string labels = option(setting, "y") != nullptr ? setting.at("y").text() : "y";
    file.naming_errors([&] {
      const Npz archive(std::move(file.content));
      const auto read_named = [&](const std::string& name) {
        return SourcedArray{archive.read(name),
                            fmt::format("{} in {}", quote(name), file.path.string())};
      };
      for (const std::string& name : inputs) set.inputs.push_back(read_named(name));
      set.labels = read_named(labels);
    });
  }

  void read_csv(const Setting& setting, DataFile& file, RawSet& set) {
    const ColumnChoice choice{names_under(setting, "label"), names_under(setting, "columns"),
                              names_under(setting, "drop"), names_under(setting, "ids"),
                              names_under(setting, "categories")};
    if (choice.label.empty() || setting.find("x") != nullptr || setting.find("y") != nullptr) {
      setting.fail(
          "{} is read as a table, which needs the column to predict: "
          "{{path: FILE, label: COLUMN}}",
          file.path.string());
    }
    CsvOptions options = csv_options(setting);
    if (!options.header && !parse_number(choice.label[0])) options.header = true;
    Table table = file.naming_errors([&] {
      const Csv csv(std::move(file.content), options);
      const TableSchema schema = training_schema_ ? adopt_schema(csv, choice, *training_schema_)
                                                  : infer_schema(csv, choice);
      if (set.name == "train") training_schema_ = schema;
      if (!training_schema_) require_only_numbers(csv, schema);
      set.class_names = schema.labels[0].levels;
      set.columns_named_as_ids = schema.named_as_ids;
      return read_table(csv, schema);
    });
    set.inputs.push_back({table.features, file.path.string()});
    set.labels = {table.labels, file.path.string()};
    set.categorical = std::move(table.categorical);
    for (const std::string& warning : table.warnings) {
      warnings_.push_back(file.path.string() + ": " + warning);
    }
  }

  Path folder_;
  Names& warnings_;
  std::optional<TableSchema> training_schema_;
};

}  // namespace

std::vector<RawSet> read_sets(const Setting& data, const Path& folder, Names& warnings) {
  const Setting& train = data.at("train");
  const Setting& test = data.at("test");
  SetReader reader(folder, warnings);
  std::vector<RawSet> sets{reader.read(train), reader.read(test)};
  for (const Setting& other : data.entries()) {
    if (&other != &train && &other != &test) sets.push_back(reader.read(other));
  }
  return sets;
}

std::vector<Shape> sample_shapes(const RawSet& set) {
  std::vector<Shape> shapes;
  for (const SourcedArray& input : set.inputs) {
    const Shape shape = input.values.row_shape();
    shapes.push_back(shape.empty() ? Shape{1} : shape);
  }
  return shapes;
}

}  // namespace deepassay
