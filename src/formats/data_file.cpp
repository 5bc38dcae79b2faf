#include "formats/data_file.hpp"

#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "formats/hdf5.hpp"
#include "formats/idx.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/table.hpp"

namespace deepassay {
namespace {

using Format = DataFile::Format;

bool is_text(std::string_view content) {
  // Binary formats have a zero byte early on, so the first kilobyte is enough to tell.
  return marked_encoding(content) != nullptr ||
         content.substr(0, 1024).find('\0') == std::string_view::npos;
}

Format format_of(std::string_view content) {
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
  if (is_text(content)) return Format::csv;
  throw InputError(
      "not an npy, npz, HDF5, idx, CIFAR or CSV file (CSV must be UTF-8, or UTF-16 with a byte "
      "order mark); save the data as one of these");
}

template <class Reader>
NamedArrays archive_of(const Bytes& content) {
  const Reader reader(content);
  return {reader.names(), [reader](const std::string& name) { return reader.read(name); }};
}

Array only_array(const NamedArrays& archive) {
  if (archive.names.size() == 1) return archive.read(archive.names[0]);
  throw InputError("it holds several arrays ({}); choose with {{path: FILE, x: NAME, y: NAME}}",
                   printable(join_words(archive.names)));
}

}  // namespace

DataFile DataFile::open(const Path& path) {
  const Bytes content = read_unpacked(path);
  return {path, naming_errors(path.string(), [&] { return format_of(content.view()); }), content};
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

}  // namespace deepassay
