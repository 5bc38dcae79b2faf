#include "training/trials/editable_file.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "formats/csv_output.hpp"
#include "formats/idx.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "training/trials/table.hpp"

namespace deepassay {
namespace {

using Format = DataFile::Format;

/// Unlike csv_text(), it does not escape formulas: the program must read the cells unchanged.
void append_record(std::string& text, const Names& cells, char delimiter) {
  for (const std::string& cell : cells) {
    const bool needs_quotes =
        cell.find_first_of(std::string("\"\r\n") + delimiter) != std::string::npos;
    text += needs_quotes ? double_quoted(cell) : cell;
    text += delimiter;
  }
  text.back() = '\n';
}

std::string_view first_lines(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  for (std::size_t line = 0; line < count; ++line) {
    end = text.find_first_of("\r\n", end);
    end += text.substr(end, 2) == "\r\n" ? 2 : 1;
  }
  return text.substr(0, end);
}

}  // namespace

EditableFile::EditableFile(const Path& path, const CsvColumns& columns)
    : file_(DataFile::open(path)), is_packed_(file_.packing == DataFile::Packing::gzip) {
  naming_errors(path.string(), [&] {
    if (file_.format == Format::hdf5 || file_.is_typed_table() ||
        file_.packing == DataFile::Packing::zip) {
      throw InputError(
          "copies can be made of npz, npy, idx, CIFAR and CSV files, but not of HDF5, Parquet, "
          "JSON "
          "or zipped ones");
    }
    if (file_.format == Format::csv) {
      read_table(columns);
    } else if (file_.format == Format::npz) {
      const NamedArrays archive = file_.archive();
      for (const std::string& name : archive.names) arrays_[name] = archive.read(name);
    } else if (file_.format == Format::cifar) {
      const LabelledImages batch = parse_cifar({&file_.content, 1});
      arrays_ = {{"x", batch.images}, {"y", batch.labels}};
    } else {
      arrays_[""] = (file_.format == Format::npy ? parse_npy : parse_idx)(file_.content);
    }
  });
}

bool EditableFile::takes_any_type() const {
  return file_.format != Format::cifar && file_.format != Format::idx;
}

void EditableFile::read_table(const CsvColumns& columns) {
  const Csv& table = table_.emplace(file_.table({.header = columns.has_header}));
  if (columns.label) label_column_ = table.find_column(*columns.label);
  for (std::size_t column = 0; column < table.width(); ++column) {
    const auto names_it = [&](const std::string& name) {
      return table.find_column(name) == column;
    };
    if (column != label_column_ && std::ranges::none_of(columns.dropped, names_it))
      input_columns_.push_back(column);
  }
  std::vector<double> inputs;
  std::vector<std::int64_t> labels;
  std::map<std::string, std::int64_t, std::less<>> numbers;
  std::int64_t rows = 0;
  table.for_each_row([&](const CsvRow& row) {
    for (const std::size_t column : input_columns_) {
      if (const std::optional<double> value = table.number(row.cells[column]))
        inputs.push_back(*value);
    }
    if (label_column_) {
      const auto [found, is_new] = numbers.emplace(row.cells[*label_column_], labels_.size());
      if (is_new) labels_.push_back(found->first);
      labels.push_back(found->second);
    }
    ++rows;
    return true;
  });
  const Shape shape{rows, std::ssize(input_columns_)};
  arrays_["x"] = inputs.size() == element_count(shape) ? Array(shape, std::move(inputs)) : Array();
  if (label_column_) arrays_["y"] = Array({rows}, std::move(labels));
}

std::string EditableFile::table_with(const ArraysByName& arrays) const {
  const Csv& table = *table_;  // NOLINT(bugprone-unchecked-optional-access): set for this format.
  const std::vector<double> before = doubles_of(arrays_.at("x"));
  const std::vector<double> inputs = doubles_of(arrays.at("x"));
  const std::vector<double> labels = label_column_ ? doubles_of(arrays.at("y")) : inputs;
  std::string text;
  std::size_t number = 0;
  table.for_each_row([&](const CsvRow& row) {
    // A script may skip titles, comments and the header by their count or their marks.
    if (number == 0) text = first_lines(table.text(), row.line - 1);
    text.append(table.margin(), table.delimiter());
    Names cells(row.cells.begin(), row.cells.end());
    for (std::size_t i = 0; i < input_columns_.size() && !inputs.empty(); ++i) {
      const std::size_t at = (number * input_columns_.size()) + i;
      if (inputs[at] == before[at]) continue;
      std::string& cell = cells[input_columns_[i]] = format_number(inputs[at]);
      std::ranges::replace(cell, '.', table.decimal_mark());
    }
    if (label_column_) cells[*label_column_] = labels_[static_cast<std::size_t>(labels[number])];
    append_record(text, cells, table.delimiter());
    ++number;
    return true;
  });
  return text;
}

std::string EditableFile::content_with(const ArraysByName& arrays) const {
  const std::string content = [&] {
    const std::string_view own = file_.content.view();
    if (file_.format == Format::csv) return table_with(arrays);
    if (file_.format == Format::npz) return to_npz(arrays);
    if (file_.format == Format::cifar) return refill_cifar(own, {arrays.at("x"), arrays.at("y")});
    return file_.format == Format::npy ? to_npy(arrays.at("")) : refill_idx(own, arrays.at(""));
  }();
  return is_packed_ ? gzip(content) : content;
}

}  // namespace deepassay
