// This file reads data sets from tables of numbers, categories, texts or file names.
#include <algorithm>

#include "core/registry.hpp"
#include "data/sources/sources.hpp"
#include "data/sources/table_origin.hpp"
#include "formats/bytes.hpp"

namespace deepassay {
namespace {

using Kind = SourcedArray::Kind;

Names names_under(const SetSource& source, std::string_view key) {
  const Setting* names = source.option(key);
  return names != nullptr ? names->texts() : Names();
}

bool is_set_to(const SetSource& source, std::string_view key, const Names& words) {
  const Setting* choice = source.option(key);
  return choice != nullptr && choice->word(words) == words[1];
}

/// Returns the columns of each numeric input of the model. One empty list stands for all columns.
std::vector<Names> input_columns(const SetSource& source) {
  const Setting* inputs = source.option("x");
  if (inputs == nullptr) return {names_under(source, "columns")};
  if (source.option("columns") != nullptr) inputs->fail("'columns' is set too; keep one of them");
  std::vector<Names> groups;
  for (const Setting& input : inputs->items()) groups.push_back(input.texts());
  return groups;
}

ColumnChoice read_choice(const SetSource& source) {
  ColumnChoice choice{.label = names_under(source, "label"),
                      .drop = names_under(source, "drop"),
                      .ids = names_under(source, "ids"),
                      .categories = names_under(source, "categories"),
                      .categories_as_ids = is_set_to(source, "encode", {"one_hot", "ids"}),
                      .by_appearance = is_set_to(source, "order", {"sorted", "appearance"})};
  for (const Names& group : input_columns(source))
    choice.columns.insert(choice.columns.end(), group.begin(), group.end());
  for (const char* key : {"text", "files"}) {
    if (const Setting* column = source.option(key)) choice.strings.push_back(column->text());
  }
  if (const Setting* views = source.option("views")) {
    if (source.option("files") == nullptr)
      views->fail("these are other views of 'files', which is missing");
    for (const Setting& view : views->entries()) choice.strings.push_back(view.name);
  }
  if (const Setting* place = source.option("one_hot")) {
    const std::string word = place->word({"in_place", "last", "first"});
    if (source.option("x") != nullptr) place->fail("'x' gives the order of the columns; remove it");
    if (word == "last") choice.one_hot = OneHotPlace::last;
    if (word == "first") choice.one_hot = OneHotPlace::first;
  }
  if (source.training_form.schema) choice.missing = source.training_form.schema->missing;
  if (const Setting* missing = source.option("missing")) {
    const std::string word = missing->word({"refuse", "drop", "mean"});
    choice.missing = word == "drop" ? Missing::drop : Missing::mark;
    if (word == "refuse") choice.missing = Missing::refuse;
  }
  return choice;
}

/// Words are numbered by the training table, so without one they have no meaning.
void require_only_numbers(const Csv& csv, const TableSchema& schema) {
  for (const std::vector<Column>& columns : {schema.features, schema.labels}) {
    for (const Column& column : columns) {
      if (column.levels.empty()) continue;
      throw InputError(
          "{} is a category, but the training set is not a table that could number its values; "
          "write the numbers that it uses",
          csv.describe_column(column.index));
    }
  }
}

SourcedArray some_columns(const EncodedTable& table, std::size_t first, std::size_t width,
                          const Path& path) {
  const std::span<const float> all = table.features.values<float>();
  std::vector<float> cells;
  for (std::size_t at = first; at < all.size(); at += table.categorical.size())
    std::ranges::copy(all.subspan(at, width), std::back_inserter(cells));
  const auto marks = table.categorical.begin() + static_cast<std::ptrdiff_t>(first);
  return {Array({table.features.shape()[0], static_cast<std::int64_t>(width)}, std::move(cells)),
          path.string(),
          Kind::table,
          {marks, marks + static_cast<std::ptrdiff_t>(width)}};
}

void add_number_inputs(const SetSource& source, const TableSchema& schema,
                       const EncodedTable& table, const Path& path, RawSet& set) {
  if (schema.features.empty()) return;
  const std::vector<Names> groups = input_columns(source);
  if (groups.size() == 1) {
    set.inputs.push_back({table.features, path.string(), Kind::table, table.categorical});
    return;
  }
  auto column = schema.features.begin();
  std::size_t first = 0;
  for (const Names& group : groups) {
    if (group.empty() || std::ssize(group) > schema.features.end() - column)
      source.setting.at("x").fail("each input needs columns that are not the label or dropped");
    std::size_t width = 0;
    for (std::size_t i = 0; i < group.size(); ++i) width += column++->width();
    set.inputs.push_back(some_columns(table, first, width, path));
    first += width;
  }
}

/// Logs hold the paths of the machine that wrote them, so ever shorter ends of a path are tried.
Path find_named_file(const Path& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  std::error_code ignored;
  for (std::string_view rest = name; !rest.empty();) {
    if (std::filesystem::is_regular_file(folder / rest, ignored)) return folder / rest;
    rest.remove_prefix(std::min(rest.find('/'), rest.size() - 1) + 1);
  }
  throw InputError("it names the file {}, which is not in {}; set 'folder' to where the files are",
                   quote(name.substr(name.rfind('/') + 1)), folder.empty() ? "." : folder.string());
}

void add_file_inputs(const SetSource& source, std::span<const Names> columns, const Path& path,
                     RawSet& set) {
  const Setting* given = source.option("folder");
  const Path folder = given != nullptr ? source.folder / given->text() : path.parent_path();
  MediaForm form = source.training_form.media.with(source.setting);
  const auto read_column = [&](const Names& names) {
    std::vector<Path> files;
    files.reserve(names.size());
    for (const std::string& name : names)
      files.push_back(naming_errors(path.string(), [&] { return find_named_file(folder, name); }));
    return read_media(files, form, path.string());
  };
  set.inputs.push_back(read_column(columns[0]));
  for (std::size_t i = 1; i < columns.size(); ++i) {
    const auto offset = static_cast<float>(source.setting.at("views").entries()[i - 1].number());
    set.views.push_back({read_column(columns[i]).values, offset});
  }
  if (source.is_train()) source.training_form.media = form;
}

void read_with_keys(const SetSource& source, const DataFile& file, RawSet& set) {
  source.allow_keys_of("a table");
  const ColumnChoice choice = read_choice(source);
  if (choice.label.empty() || source.option("y") != nullptr) {
    source.setting.fail(
        "{} is read as a table, which needs the column to predict: {{path: FILE, label: COLUMN}}",
        file.path.string());
  }
  CsvOptions options = csv_options(source);
  if (!options.header && !parse_number(choice.label[0])) options.header = true;
  std::optional<TableSchema>& training = source.training_form.schema;
  TableSchema schema;
  EncodedTable table = naming_errors(file.path.string(), [&] {
    const Csv csv = file.table(options);
    schema = training ? adopt_schema(csv, choice, *training) : infer_schema(csv, choice);
    if (source.is_train()) training = schema;
    if (!training) require_only_numbers(csv, schema);
    return read_table(csv, schema);
  });
  if (table.labels.rows() == 0)
    source.setting.fail("every row of {} has a missing value", file.path.string());
  set.class_names = schema.labels[0].levels;
  set.columns_named_as_ids = schema.named_as_ids;
  set.labels = {table.labels, file.path.string()};
  TableOrigin origin{file.path, options, std::move(table.lines)};
  for (const Column& column : schema.features) {
    if (column.role != Column::Role::number) origin.category_columns.push_back(column.index);
  }
  set.table = std::make_shared<TableOrigin>(std::move(origin));
  const bool has_text = source.option("text") != nullptr;
  if (has_text) {
    set.inputs.push_back({.values = Array({table.labels.shape()[0], 0}, std::vector<float>()),
                          .source = file.path.string(),
                          .kind = Kind::texts,
                          .texts = std::make_shared<Names>(std::move(table.strings[0]))});
  }
  if (source.option("files") != nullptr)
    add_file_inputs(source, std::span(table.strings).subspan(has_text ? 1 : 0), file.path, set);
  add_number_inputs(source, schema, table, file.path, set);
  for (const std::string& warning : table.warnings)
    source.warnings.push_back(file.path.string() + ": " + warning);
}

}  // namespace

CsvOptions csv_options(const SetSource& source) {
  CsvOptions options;
  if (const Setting* header = source.option("header")) options.header = header->flag();
  if (const Setting* mark = source.option("decimal"))
    options.decimal_mark = mark->word({".", ","})[0];
  if (const Setting* delimiter = source.option("delimiter")) {
    const std::string word = delimiter->word({",", ";", "|", "\t", " ", "tab", "space"});
    options.delimiter = word == "tab" ? '\t' : word[0];
    if (word == "space") options.delimiter = ' ';
  }
  return options;
}

void read_table_source(const SetSource& source, const DataFile& file, RawSet& set) {
  if (source.is_train()) source.training_form.table = source.setting;
  if (source.option("label") != nullptr || !source.training_form.schema) {
    read_with_keys(source, file, set);
    return;
  }
  // A table that names no label inherits the training table's keys, except those it sets itself.
  Setting merged{Setting::Kind::map, set.name, "", source.setting.children, set.place};
  for (const Setting& entry : source.training_form.table.entries()) {
    if (entry.name != "views" && find_named(merged.children, entry.name) == nullptr)
      merged.children.push_back(entry);
  }
  if (source.option("folder") == nullptr && merged.find("folder") != nullptr)
    source.setting.fail("the training table has a 'folder'; give this one its own, or the same");
  read_with_keys({merged, source.folder, source.training_form, source.warnings, source.check_keys},
                 file, set);
}

}  // namespace deepassay
