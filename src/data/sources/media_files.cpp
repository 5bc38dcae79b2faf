#include "data/sources/media_files.hpp"

#include <fmt/ranges.h>

#include <mutex>

#include "core/hasher.hpp"
#include "core/input_files.hpp"
#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "formats/typed_table.hpp"

namespace deepassay {
namespace {

/// Each core holds a whole file in memory, so one oversized file must not exhaust it.
constexpr std::size_t max_media_file_bytes = 1'000'000'000;

/// The time of the last change is included because tools that copy files preserve the other one.
std::string describe_version(const Path& path, const std::optional<FileStamp>& stamp) {
  const FileStamp known = stamp.value_or(FileStamp());
  return fmt::format("{}/{} {} {} {}\n", path.filename().native(), known.inode, known.size,
                     known.modified_nanoseconds, known.changed_nanoseconds);
}

/// Copies a column's files to a temporary file when the first is needed, since Parquet has no
/// quick way to a single row.
class SpooledColumn {
 public:
  SpooledColumn(std::span<const DataFile> parts, std::string column, std::vector<std::size_t> rows)
      : parts_(parts.begin(), parts.end()), column_(std::move(column)), rows_(std::move(rows)) {}

  std::string name(std::size_t index) const {
    return fmt::format("{}, row {}", parts_[0].path.string(), rows_[index]);
  }

  void prepare() {
    std::call_once(spooled_, [&] { naming_errors(parts_[0].path.string(), [&] { spool(); }); });
  }

  Bytes read(std::size_t index) {
    prepare();
    return content_.part(starts_.at(index), starts_.at(index + 1) - starts_[index]);
  }

 private:
  void spool() {
    const Descriptor copy = Descriptor::temporary();
    starts_ = {0};
    std::size_t row = 0;
    TypedTable(parts_).for_each_file(column_, [&](std::string_view file) {
      throw_if_interrupted();
      if (starts_.size() > rows_.size() || ++row != rows_[starts_.size() - 1]) return;
      copy.append(file);
      starts_.push_back(starts_.back() + file.size());
    });
    if (starts_.size() <= rows_.size()) throw InputError("it changed while in use; run again");
    if (starts_.back() > 0) content_ = map_own_file(copy.path());
  }

  std::vector<DataFile> parts_;
  std::string column_;
  std::vector<std::size_t> rows_;
  std::once_flag spooled_;
  Bytes content_;
  std::vector<std::size_t> starts_;
};

}  // namespace

MediaFiles files_on_disk(std::vector<Path> paths) {
  const auto listed = std::make_shared<const std::vector<Path>>(std::move(paths));
  const auto stamps = std::make_shared<std::vector<std::optional<FileStamp>>>();
  stamps->reserve(listed->size());
  Hasher versions;
  double bytes = 0;
  for (const Path& path : *listed) {
    throw_if_interrupted();
    const std::optional<FileStamp>& stamp = stamps->emplace_back(FileStamp::of(path));
    versions.add(describe_version(path, stamp));
    bytes += static_cast<double>(stamp.value_or(FileStamp()).size);
  }
  return {.count = listed->size(),
          .name = [listed](std::size_t index) { return (*listed)[index].string(); },
          .read =
              [listed](std::size_t index) {
                return Bytes(read_file((*listed)[index], max_media_file_bytes));
              },
          .identity = versions.digest(),
          .total_bytes = bytes,
          .count_as_read =
              [listed, stamps] {
                for (std::size_t i = 0; i < listed->size(); ++i)
                  note_read((*listed)[i], (*stamps)[i], std::nullopt);
              },
          .paths = listed};
}

MediaFiles files_in_table(std::span<const DataFile> parts, const std::string& column,
                          std::vector<std::size_t> rows) {
  MediaFiles files{.count = rows.size()};
  Hasher versions;
  versions.add(fmt::format("{} {}\n", column, fmt::join(rows, " ")));
  for (const DataFile& part : parts) {
    versions.add(describe_version(part.path, FileStamp::of(part.path)));
    files.total_bytes += static_cast<double>(part.content.size());
  }
  files.identity = versions.digest();
  const auto spooled = std::make_shared<SpooledColumn>(parts, column, std::move(rows));
  files.name = [spooled](std::size_t index) { return spooled->name(index); };
  files.read = [spooled](std::size_t index) { return spooled->read(index); };
  files.prepare = [spooled] { spooled->prepare(); };
  return files;
}

}  // namespace deepassay
