#include "formats/zip.hpp"

#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <optional>

#include "core/error.hpp"
#include "formats/bytes.hpp"

namespace deepassay {
namespace {

using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

/// The archive shares `source`, which stays valid after it is closed.
zip_t* open_archive(zip_source_t* source, int flags) {
  zip_t* archive = zip_open_from_source(source, flags, nullptr);
  if (archive != nullptr) zip_source_keep(source);
  return archive;
}

/// libzip does not tell where a member starts, but reading one byte of it moves the source there.
std::optional<Bytes> find_in_place(const Member& member, zip_source_t* source,
                                   const zip_stat_t& entry, const Bytes& file) {
  char first = 0;
  if (!member || zip_fread(member.get(), &first, 1) != 1) return std::nullopt;
  const auto start = static_cast<std::size_t>(zip_source_tell(source) - 1);
  if (start > file.size() || entry.size > file.size() - start) return std::nullopt;
  const Bytes content = file.part(start, entry.size);
  const auto* bytes = reinterpret_cast<const Bytef*>(content.view().data());
  return crc32_z(0, bytes, content.size()) == entry.crc ? std::optional(content) : std::nullopt;
}

std::string unpack(const Member& member, const zip_stat_t& entry) {
  if (entry.size > max_data_bytes) {
    throw InputError("it unpacks to more than the limit of {}; save it uncompressed",
                     format_bytes(max_data_bytes));
  }
  std::string content;
  content.reserve(entry.size);
  std::string piece(std::size_t{1} << 16U, '\0');
  // Reading to the end is what makes libzip compare the checksum.
  while (const zip_int64_t got = zip_fread(member.get(), piece.data(), piece.size())) {
    if (got < 0 || content.size() > entry.size) {
      throw InputError("it is damaged ({}); save or copy the file again",
                       got < 0 ? zip_file_strerror(member.get()) : "longer than declared");
    }
    content.append(piece, 0, static_cast<std::size_t>(got));
  }
  return content;
}

}  // namespace

bool is_zip(std::string_view file) {
  return file.starts_with("PK\x03\x04") || file.starts_with("PK\x05\x06");
}

Zip::Zip(Bytes file)
    : file_(std::move(file)),
      source_(zip_source_buffer_create(file_.view().data(), file_.size(), 0, nullptr),
              zip_source_free) {
  zip_t* archive = open_archive(source_.get(), ZIP_RDONLY);
  if (archive == nullptr) {
    throw InputError("the zip archive is truncated or damaged; save or copy it again");
  }
  archive_.reset(archive, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const char* name = zip_get_name(archive, static_cast<zip_uint64_t>(index), 0);
    if (name != nullptr) names_.emplace_back(name);
  }
}

bool Zip::has(std::string_view name) const { return std::ranges::count(names_, name) > 0; }

Bytes Zip::read(const std::string& name) const {
  const auto open = [&](zip_flags_t flags) {
    return Member(zip_fopen(archive_.get(), name.c_str(), flags), zip_fclose);
  };
  zip_stat_t entry;
  const Member member = open(0);
  if (!member || zip_stat(archive_.get(), name.c_str(), 0, &entry) != 0) {
    throw InputError("{} cannot be unpacked: {}", quote(name), zip_strerror(archive_.get()));
  }
  if (entry.comp_size > file_.size() || !can_unpack_to(entry.comp_size, entry.size)) {
    throw InputError(
        "it is damaged ({} is declared larger than the file can hold); save or copy "
        "the file again",
        quote(name));
  }
  if (entry.comp_method == ZIP_CM_STORE) {
    if (auto content = find_in_place(open(ZIP_FL_COMPRESSED), source_.get(), entry, file_))
      return *content;
  }
  return unpack(member, entry);
}

std::string to_zip(const std::map<std::string, std::string>& members) {
  const auto require = [](bool done) {
    if (!done) throw RunError("a zip archive could not be made");
  };
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> target(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_t* archive = open_archive(target.get(), ZIP_TRUNCATE);
  require(archive != nullptr);
  for (const auto& [name, content] : members) {
    const zip_int64_t index = zip_file_add(
        archive, name.c_str(), zip_source_buffer(archive, content.data(), content.size(), 0),
        ZIP_FL_ENC_UTF_8);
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
