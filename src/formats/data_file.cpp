#include "formats/data_file.hpp"

#include "formats/bytes.hpp"
#include "formats/idx.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/table.hpp"

namespace deepassay {
namespace {

bool is_text(std::string_view content) {
  return content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF") ||
         content.substr(0, 1024).find('\0') == std::string_view::npos;
}

Array only_array(const Npz& archive) {
  if (archive.names().size() == 1) return archive.read(archive.names()[0]);
  throw InputError("it holds several arrays ({}); choose with {{path: FILE, x: NAME, y: NAME}}",
                   printable(join_words(archive.names())));
}

}  // namespace

DataFile DataFile::open(const Path& path) {
  DataFile file{.path = path, .content = read_unpacked(path)};
  if (is_npy(file.content)) {
    file.format = Format::npy;
  } else if (is_zip(file.content)) {
    file.format = Format::npz;
  } else if (is_idx(file.content)) {
    file.format = Format::idx;
  } else if (!is_text(file.content)) {
    throw InputError(
        "{}: not an npy, npz, idx or CSV file (CSV must be UTF-8, or UTF-16 with a "
        "byte order mark); save the data as one of these",
        path.string());
  }
  return file;
}

Array read_array(const Path& path, const CsvOptions& options) {
  DataFile file = DataFile::open(path);
  return file.naming_errors([&] {
    switch (file.format) {
      case DataFile::Format::npy:
        return parse_npy(std::move(file.content));
      case DataFile::Format::npz:
        return only_array(Npz(std::move(file.content)));
      case DataFile::Format::idx:
        return parse_idx(std::move(file.content));
      case DataFile::Format::csv:
        break;
    }
    return read_numbers(Csv(std::move(file.content), options));
  });
}

}  // namespace deepassay
