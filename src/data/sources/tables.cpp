// This file reads data sets from tables of numbers, categories, texts or file names.
#include <algorithm>

#include "core/registry.hpp"
#include "data/sources/media_folder.hpp"
#include "data/sources/sources.hpp"
#include "data/sources/table_origin.hpp"
#include "formats/bytes.hpp"
#include "formats/typed_table.hpp"

namespace deepassay {
namespace {

using Kind = SourcedArray::Kind;

Names names_under(const SetSource& source, std::string_view key) {
  const Setting* names = source.option(key);
  return names != nullptr ? names->texts() : Names();
}

void read_encoding(const SetSource& source, ColumnChoice& choice) {
  if (const Setting* encode = source.option("encode")) {
    const Names words{"one_hot", "drop_first", "ids_if_binary", "ids"};
    choice.encoding =
        static_cast<Encoding>(std::ranges::find(words, encode->word(words)) - words.begin());
  }
  const Setting* order = source.option("order");
  if (order == nullptr) return;
  if (order->is_list()) order->fail("name the column too, as in {{COLUMN: [VALUE, ...]}}");
  if (!order->is_map()) {
    choice.by_appearance = order->word({"sorted", "appearance"}) == "appearance";
    return;
  }
  for (const Setting& column : order->entries()) choice.orders[column.name] = column.texts();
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
                      .categories = names_under(source, "categories")};
  read_encoding(source, choice);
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

/// Categories are numbered by the training table. A test table can stand in for it only with
/// one-hot columns, where a value that it lacks shows in their number.
void require_known_levels(const Csv& csv, const TableSchema& schema, bool is_first) {
  for (const Column& column : schema.features) {
    if (column.levels.empty() || (is_first && column.role == Column::Role::category)) continue;
    throw InputError(
        "{} is a category, but the training set is not a table that could number its values; "
        "write the numbers that it uses",
        csv.describe_column(column.index));
  }
}

void keep_rows(EncodedTable& table, const std::vector<std::size_t>& rows) {
  const auto keep = [&]<class T>(std::vector<T>& values) {
    std::vector<T> kept;
    kept.reserve(rows.size());
    for (const std::size_t row : rows) kept.push_back(std::move(values[row]));
    values = std::move(kept);
  };
  table.features = table.features.select(rows);
  table.labels = table.labels.select(rows);
  keep(table.lines);
  for (Names& cells : table.strings) keep(cells);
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

/// Reads one table, whose keys are those of `source`.
class TableSource {
 public:
  TableSource(const SetSource& source, std::span<const DataFile> parts, RawSet& set)
      : source_(source), parts_(parts), path_(parts[0].path), set_(set) {}

  void read() {
    source_.allow_keys_of("a table");
    choice_ = read_choice(source_);
    if (choice_.label.empty() || source_.option("y") != nullptr) {
      source_.setting.fail(
          "{} is read as a table, which needs the column to predict: {{path: FILE, label: COLUMN}}",
          path_.string());
    }
    origin_.options = csv_options(source_);
    if (!origin_.options.header && !parse_number(choice_.label[0])) origin_.options.header = true;
    naming_errors(path_.string(), [&] { read_cells(); });
    if (table_.labels.rows() == 0)
      source_.setting.fail("every row of {} has a missing value", path_.string());
    if (choice_.strings.size() > text_columns())
      keep_rows(table_, source_.taken_rows(table_.labels));
    set_.columns_named_as_ids = schema_.named_as_ids;
    set_.labels = {table_.labels, path_.string()};
    if (text_columns() > 0) {
      set_.inputs.push_back({.values = Array({table_.labels.shape()[0], 0}, std::vector<float>()),
                             .source = path_.string(),
                             .kind = Kind::texts,
                             .texts = std::make_shared<Names>(std::move(table_.strings[0]))});
    }
    if (choice_.strings.size() > text_columns()) add_file_inputs();
    add_number_inputs(source_, schema_, table_, path_, set_);
    record_origin();
    for (const std::string& warning : table_.warnings)
      source_.warnings.push_back(path_.string() + ": " + warning);
  }

 private:
  std::size_t text_columns() const { return source_.option("text") != nullptr ? 1 : 0; }

  void read_cells() {
    std::optional<TypedTable> typed;
    if (parts_.size() > 1 || parts_[0].is_typed_table()) {
      held_files_ = typed.emplace(parts_).file_columns();
      if (held_files_.size() == 1 && choice_.strings.empty() && choice_.columns.empty())
        choice_.strings = held_files_;
    }
    const Csv csv = typed ? typed->cells(origin_.options) : parts_[0].table(origin_.options);
    origin_.line_word = csv.line_word();
    std::optional<TableSchema>& training = source_.training_form.schema;
    schema_ = training ? adopt_schema(csv, choice_, *training) : infer_schema(csv, choice_);
    if (!training && !source_.is_train()) require_known_levels(csv, schema_, source_.is_first);
    set_.class_names = schema_.labels[0].levels;
    set_.has_own_words = !training && !set_.class_names.empty();
    if (source_.is_first) training = schema_;
    table_ = read_table(csv, schema_);
    if (typed && schema_.labels.size() == 1 && set_.class_names.empty())
      name_numbered_classes(typed->class_names(schema_.labels[0].name));
  }

  void name_numbered_classes(const Names& names) {
    const auto is_named = [&](float label) {
      return label >= 0 && label < static_cast<float>(names.size());
    };
    if (names.empty()) return;
    if (!std::ranges::all_of(table_.labels.values<float>(), is_named)) {
      throw InputError(
          "it has labels outside its {} classes, as Hugging Face's test sets have -1 where the "
          "labels are withheld; use another of its sets",
          names.size());
    }
    set_.class_names = names;
  }

  MediaFiles files_of(std::size_t column) const {
    const std::string& name = schema_.strings[column].name;
    if (std::ranges::count(held_files_, name) > 0)
      return files_in_table(parts_, name, table_.lines);
    const Setting* given = source_.option("folder");
    const Path folder = given != nullptr ? source_.folder / given->text() : path_.parent_path();
    return files_on_disk(naming_errors(
        path_.string(), [&] { return find_named_files(folder, table_.strings[column]); }));
  }

  void add_file_inputs() {
    MediaForm form = source_.training_form.media.with(source_.setting);
    const auto read_column = [&](std::size_t column) {
      return read_media(files_of(text_columns() + column), form, path_.string(), source_.media);
    };
    set_.inputs.push_back(read_column(0));
    for (std::size_t i = 1; text_columns() + i < choice_.strings.size(); ++i) {
      const auto offset = static_cast<float>(source_.setting.at("views").entries()[i - 1].number());
      set_.views.push_back({read_column(i).values, offset});
    }
    if (source_.is_train()) source_.training_form.media = form;
  }

  void record_origin() {
    for (const DataFile& part : parts_) origin_.paths.push_back(part.path);
    origin_.lines = std::move(table_.lines);
    for (const Column& column : schema_.features) {
      if (column.role != Column::Role::number) origin_.category_columns.push_back(column.index);
    }
    set_.table = std::make_shared<TableOrigin>(std::move(origin_));
  }

  const SetSource& source_;
  std::span<const DataFile> parts_;
  Path path_;
  RawSet& set_;
  ColumnChoice choice_;
  /// The columns whose cells hold whole files.
  Names held_files_;
  TableSchema schema_;
  EncodedTable table_;
  TableOrigin origin_;
};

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
  if (const Setting* marks = source.option("missing_values"))
    options.missing_values = marks->texts();
  return options;
}

void read_table_source(const SetSource& source, std::span<const DataFile> parts, RawSet& set) {
  if (source.is_first) source.training_form.table = source.setting;
  if (source.option("label") != nullptr || !source.training_form.schema) {
    TableSource(source, parts, set).read();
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
  const SetSource inheriting{merged,           source.folder,     source.training_form,
                             source.warnings,  source.check_keys, source.media,
                             source.taken_rows};
  TableSource(inheriting, parts, set).read();
}

}  // namespace deepassay
