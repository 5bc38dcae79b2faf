#include "formats/data_file.hpp"

#include <algorithm>

#include "core/mapping.hpp"
#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "formats/hdf5.hpp"
#include "formats/idx.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/table.hpp"
#include "formats/typed_table.hpp"

namespace deepassay {
namespace {

using Format = DataFile::Format;

bool is_text(std::string_view content) {
  // Binary formats have a zero byte early on, so the first kilobyte is enough to tell.
  return marked_encoding(content) != nullptr ||
         content.substr(0, 1024).find('\0') == std::string_view::npos;
}

/// Records are objects on lines of their own, or in one list.
bool is_json_records(std::string_view content) {
  // What else may come first is a byte order mark, and the zeros between the letters of UTF-16.
  constexpr std::string_view skipped{" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10};
  std::string start(content.substr(0, 1024));
  std::erase_if(start, [&](char letter) { return skipped.find(letter) != std::string_view::npos; });
  return start.starts_with("{\"") || start.starts_with("[{\"");
}

void refuse_by_name(std::string_view content) {
  if (content.starts_with("MATLAB 5.0"))
    throw InputError(
        "it is a MATLAB file; read it with scipy.io.loadmat and save it with numpy.savez");
  if (content.starts_with("ARROW1") || content.starts_with("\xFF\xFF\xFF\xFF"))
    throw InputError("it is an Arrow or Feather file; save the table with to_parquet");
  if (content.starts_with("\xD0\xCF\x11\xE0"))
    throw InputError("it is an Excel workbook; save its sheet as CSV");
  if (content.starts_with("SQLite format 3"))
    throw InputError("it is an SQLite database; save its table as CSV or Parquet");
  if (content.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer; fetch the data with 'git lfs pull'");
}

/// Returns the one file in a zip archive, or nothing if the archive holds NumPy's arrays.
std::optional<Bytes> unzip_only_member(const Bytes& content) {
  const Zip archive(content);
  if (archive.has("xl/workbook.xml") || archive.has("content.xml"))
    throw InputError("it is an Excel or OpenDocument workbook; save its sheet as CSV");
  Names files = archive.names();
  if (std::ranges::any_of(files, [](const std::string& name) { return name.ends_with(".npy"); }))
    return std::nullopt;
  std::erase_if(files, [](const std::string& name) {
    return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
  });
  if (files.size() == 1) return archive.read(files[0]);
  throw InputError("it is a zip archive of {}; unpack it, and name its folder or table",
                   count_of(files.size(), "file"));
}

Format format_of(std::string_view content) {
  if (content.empty()) throw InputError("the file is empty");
  // A CSV file may start with the same letters, but not with the byte that follows them here.
  if (content.starts_with("PAR1\x15") || (content.starts_with("PAR1") && content.ends_with("PAR1")))
    return Format::parquet;
  if (is_npy(content)) return Format::npy;
  if (is_zip(content)) return Format::npz;
  if (is_hdf5(content)) return Format::hdf5;
  if (is_pickle(content)) {
    throw InputError(
        "it is a Python pickle, which is never loaded because it can run code; save the arrays "
        "with numpy.savez, or for CIFAR download its binary version");
  }
  if (content.size() > 262 && content.substr(257).starts_with("ustar"))
    throw InputError("it is a tar archive; unpack it, and name its folder or table");
  if (is_cifar(content)) return Format::cifar;
  if (is_idx(content)) return Format::idx;
  refuse_by_name(content);
  if (is_text(content)) return is_json_records(content) ? Format::json : Format::csv;
  throw InputError(
      "not an npy, npz, HDF5, idx, CIFAR, Parquet, JSON lines or CSV file (text must be UTF-8, or "
      "UTF-16 with a byte order mark); save the data as one of these");
}

template <class Reader>
NamedArrays archive_of(const Bytes& content) {
  const Reader reader(content);
  return {reader.names(), [reader](const std::string& name) { return reader.read(name); },
          [reader](const std::string& name) { return reader.read_words(name); }};
}

Array only_array(const NamedArrays& archive) {
  if (archive.names.size() == 1) return archive.read(archive.names[0]);
  throw InputError("it holds several arrays ({}); choose with {{path: FILE, x: NAME, y: NAME}}",
                   printable(join_words(archive.names)));
}

}  // namespace

DataFile DataFile::open(const Path& path) {
  DataFile file{.path = path, .content = map_file(path)};
  naming_errors(path.string(), [&] {
    if (is_gzip(file.content.view())) {
      file.content = gunzip(file.content.view());
      file.packing = Packing::gzip;
    }
    if (const auto member =
            is_zip(file.content.view()) ? unzip_only_member(file.content) : std::nullopt) {
      file.content = *member;
      file.packing = Packing::zip;
    }
    file.format = format_of(file.content.view());
  });
  return file;
}

Csv DataFile::table(const CsvOptions& options) const {
  return is_typed_table() ? TypedTable({this, 1}).cells(options) : Csv(content.view(), options);
}

NamedArrays DataFile::archive() const {
  return format == Format::npz ? archive_of<Npz>(content) : archive_of<Hdf5>(content);
}

Array read_array(const Path& path, const CsvOptions& options) {
  const DataFile file = DataFile::open(path);
  return naming_errors(path.string(), [&] {
    if (file.is_archive()) return only_array(file.archive());
    if (file.format == Format::npy) return parse_npy(file.content);
    if (file.format == Format::idx) return parse_idx(file.content);
    if (file.format == Format::cifar) return parse_cifar({&file.content, 1}).images;
    return read_numbers(file.table(options));
  });
}

std::optional<Names> read_words(const DataFile& file, const CsvOptions& options) {
  return naming_errors(file.path.string(), [&]() -> std::optional<Names> {
    if (file.format == Format::npy) return parse_npy_words(file.content);
    if (file.is_table()) return read_word_column(file.table(options));
    if (!file.is_archive()) return std::nullopt;
    const NamedArrays archive = file.archive();
    return archive.names.size() == 1 ? archive.read_words(archive.names[0]) : std::nullopt;
  });
}

}  // namespace deepassay
