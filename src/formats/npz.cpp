#include "formats/npz.hpp"

#include <zip.h>

#include <algorithm>
#include <list>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/npy.hpp"

namespace deepassay {
namespace {

constexpr std::string_view suffix = ".npy";

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

/// The archive shares `source`, which stays valid after it is closed.
zip_t* open_archive(const Source& source, int flags) {
  zip_t* archive = zip_open_from_source(source.get(), flags, nullptr);
  if (archive != nullptr) zip_source_keep(source.get());
  return archive;
}

std::string unpack(zip_t* archive, const std::string& member) {
  zip_stat_t entry;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
      zip_fopen(archive, member.c_str(), 0), zip_fclose);
  if (!stream || zip_stat(archive, member.c_str(), 0, &entry) != 0) {
    throw InputError("it cannot be unpacked: {}", zip_strerror(archive));
  }
  if (entry.size > max_data_bytes) {
    throw InputError("it unpacks to more than the limit of {}", format_bytes(max_data_bytes));
  }
  std::string content;
  content.reserve(entry.size);
  std::string piece(std::size_t{1} << 16U, '\0');
  // Reading to the end is what makes libzip compare the checksum.
  while (const zip_int64_t got = zip_fread(stream.get(), piece.data(), piece.size())) {
    if (got < 0 || content.size() > entry.size) {
      throw InputError("it is damaged ({}); save or copy the file again",
                       got < 0 ? zip_file_strerror(stream.get()) : "longer than declared");
    }
    content.append(piece, 0, static_cast<std::size_t>(got));
  }
  return content;
}

}  // namespace

bool is_zip(std::string_view file) {
  return file.starts_with("PK\x03\x04") || file.starts_with("PK\x05\x06");
}

Npz::Npz(std::string file) : file_(std::make_shared<const std::string>(std::move(file))) {
  const Source source(zip_source_buffer_create(file_->data(), file_->size(), 0, nullptr),
                      zip_source_free);
  zip_t* archive = open_archive(source, ZIP_RDONLY);
  if (archive == nullptr) {
    throw InputError("the npz archive is truncated or damaged; save or copy it again");
  }
  archive_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const char* member = zip_get_name(archive, static_cast<zip_uint64_t>(index), 0);
    const std::string_view name = member == nullptr ? "" : member;
    if (name.ends_with(suffix)) names_.emplace_back(name.substr(0, name.size() - suffix.size()));
  }
  if (names_.empty()) {
    throw InputError("it is a zip archive without NumPy arrays; save a spreadsheet as CSV");
  }
}

Array Npz::read(const std::string& name) const {
  if (std::ranges::find(names_, name) == names_.end()) {
    throw InputError("it has no array {}, only {}; choose with {{path: FILE, x: NAME, y: NAME}}",
                     quote(name), printable(join_words(names_)));
  }
  try {
    return parse_npy(unpack(archive_.get(), name + std::string(suffix)));
  } catch (const InputError& error) {
    throw InputError("array {}: {}", quote(name), error.what());
  }
}

std::string to_npz(const std::map<std::string, Array>& arrays) {
  const auto require = [](bool done) {
    if (!done) throw RunError("an npz archive could not be made");
  };
  const Source target(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_t* archive = open_archive(target, ZIP_TRUNCATE);
  require(archive != nullptr);
  std::list<std::string> members;  // libzip reads them when the archive is closed.
  for (const auto& [name, array] : arrays) {
    const std::string& member = members.emplace_back(to_npy(array));
    const zip_int64_t index =
        zip_file_add(archive, (name + std::string(suffix)).c_str(),
                     zip_source_buffer(archive, member.data(), member.size(), 0), ZIP_FL_ENC_UTF_8);
    require(index >= 0);
    zip_set_file_compression(archive, static_cast<zip_uint64_t>(index), ZIP_CM_DEFLATE, 3);
  }
  zip_stat_t written;
  require(zip_close(archive) == 0 && zip_source_stat(target.get(), &written) == 0 &&
          zip_source_open(target.get()) == 0);
  std::string file(written.size, '\0');
  require(zip_source_read(target.get(), file.data(), file.size()) == std::ssize(file));
  return file;
}

}  // namespace deepassay
