#include "data/sources/media.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "core/hash.hpp"
#include "core/hasher.hpp"
#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/row_source.hpp"
#include "data/sources/media_row.hpp"
#include "formats/image.hpp"

namespace deepassay {
namespace {

/// Raise this when a file would decode to other values, so that cached rows are not used.
constexpr int decoding_version = 1;
constexpr double max_row_bytes = 1e9;

class MediaRows : public RowSource {
 public:
  MediaRows(MediaFiles files, RowForm form, std::string digest,
            std::shared_ptr<const CachedSet> cached)
      : RowSource(files.count, static_cast<std::size_t>(form.bytes())),
        files_(std::move(files)),
        form_(std::move(form)),
        digest_(std::move(digest)),
        cached_(std::move(cached)) {}

  Bytes row(std::size_t index) const override {
    if (const std::optional<Bytes> kept = cached_ ? cached_->row(index) : std::nullopt)
      return *kept;
    const Bytes content = files_.read(index);
    return naming_errors(files_.name(index), [&] { return form_.decode(content.view()); });
  }

  std::string digest() const override { return digest_; }

  std::string_view whole() const override {
    const auto kept = cached_ ? cached_->first_rows(rows()) : std::nullopt;
    return kept ? *kept : RowSource::whole();
  }

  std::string recall(const std::string& question,
                     const std::function<std::string()>& compute) const override {
    return cached_ ? cached_->recall(question, compute) : compute();
  }

 private:
  MediaFiles files_;
  RowForm form_;
  std::string digest_;
  std::shared_ptr<const CachedSet> cached_;
};

/// Decodes every file of a set on all cores, and notes those that cannot be read.
class SetDecoder {
 public:
  SetDecoder(const MediaFiles& files, const MediaForm& given, MediaReading& reading)
      : files_(files), given_(given), reading_(reading) {}

  const RowForm& form() const { return form_; }

  void read_first_file() {
    for (std::size_t index = 0; index < files_.count && form_.shape.empty(); ++index)
      try_file(index, [&](std::string_view content) { form_ = RowForm::of_file(content, given_); });
    if (form_.shape.empty()) refuse_bad_files();
  }

  void find_longest_clip() {
    for_each_index(files_.count, usable_cores(), [&](std::size_t index) {
      try_file(index, [&](std::string_view content) {
        const std::int64_t length = std::ssize(parse_wav(content).samples);
        const std::scoped_lock lock(mutex_);
        form_.shape[0] = std::max(form_.shape[0], length);
      });
    });
  }

  /// Gives each row to `take`, in order. Returns false if a file has changed form(), and the rows
  /// must be decoded again: images are grey, or have 16 bits, only if all files do.
  bool decode(const std::function<void(std::string_view)>& take) {
    // The rows of a block wait in memory until all of them are decoded.
    constexpr double block_bytes = 32e6;
    const auto length =
        static_cast<std::size_t>(std::clamp<double>(block_bytes / form_.bytes(), 1, 4096));
    RowForm needed = form_;
    Names finished;
    const auto take_finished = [&] { std::ranges::for_each(finished, take); };
    for (std::size_t first = 0; first < files_.count && needed == form_; first += length) {
      Names block(std::min(length, files_.count - first));
      // One core hands over the block before, which may wait for the disk, while the others decode.
      for_each_index(1 + block.size(), usable_cores(), [&](std::size_t task) {
        if (task == 0) {
          take_finished();
          return;
        }
        try_file(first + task - 1,
                 [&](std::string_view content) { block[task - 1] = row_of(content, needed); });
      });
      if (!other_size_.empty()) refuse_other_size();
      finished = bad_files_.empty() ? std::move(block) : Names();
    }
    take_finished();
    if (std::exchange(form_, needed) != needed) return false;
    if (!bad_files_.empty()) refuse_bad_files();
    return true;
  }

 private:
  void try_file(std::size_t index, const std::function<void(std::string_view)>& use) {
    throw_if_interrupted();
    try {
      const Bytes content = files_.read(index);
      naming_errors(files_.name(index), [&] { use(content.view()); });
    } catch (const OtherSize& image) {
      const std::scoped_lock lock(mutex_);
      other_size_[index] = {image.rows, image.columns};
    } catch (const InputError& error) {
      const std::scoped_lock lock(mutex_);
      bad_files_[index] = error.what();
    }
  }

  struct OtherSize : std::exception {
    OtherSize(std::int64_t own_rows, std::int64_t own_columns)
        : rows(own_rows), columns(own_columns) {}
    std::int64_t rows;
    std::int64_t columns;
  };

  std::string row_of(std::string_view content, RowForm& needed) {
    if (form_.is_clip()) return form_.decode(content);
    const Array image = parse_image(content);
    const Shape& own = image.shape();
    if ((given_.size_is_found || !given_.size) &&
        (own[0] != form_.shape[0] || own[1] != form_.shape[1]))
      throw OtherSize(own[0], own[1]);
    {
      const std::scoped_lock lock(mutex_);
      if (!given_.channels && own[2] == 3) needed.shape[2] = 3;
      if (!given_.depth && image.dtype() == DType::u8) needed.dtype = DType::u8;
    }
    return form_.row_of(image);
  }

  [[noreturn]] void refuse_other_size() const {
    const auto& [index, size] = *other_size_.begin();
    throw InputError(
        "{}: it is {} x {}, but the first training image is {} x {}; set 'size: [ROWS, COLUMNS]' "
        "to resize them all",
        files_.name(index), size[0], size[1], form_.shape[0], form_.shape[1]);
  }

  [[noreturn]] void refuse_bad_files() const {
    // Two sets may have the same files.
    const std::set<std::string> named(reading_.unreadable.begin(), reading_.unreadable.end());
    for (const auto& [index, problem] : bad_files_) {
      if (!named.contains(problem)) reading_.unreadable.push_back(problem);
    }
    reading_.refuse_unreadable();
  }

  const MediaFiles& files_;
  const MediaForm& given_;
  MediaReading& reading_;
  RowForm form_;
  std::mutex mutex_;
  std::map<std::size_t, std::string> bad_files_;
  std::map<std::size_t, Shape> other_size_;
};

std::string cache_key(const MediaFiles& files, const MediaForm& form, const DecodedCache& cache) {
  return digest_of(fmt::format("{} {} {} {} {} {} {} {} {} {}", decoding_version, files.identity,
                               to_text(form.size.value_or(Shape())), form.size_is_found,
                               form.channels.value_or(0), form.depth.value_or(0),
                               form.length.value_or(0), form.sample_rate.value_or(0),
                               static_cast<int>(form.method), cache.limit_bytes));
}

Shape shape_of_set(const MediaFiles& files, const RowForm& form) {
  Shape shape = form.shape;
  shape.insert(shape.begin(), static_cast<std::int64_t>(files.count));
  return shape;
}

Array lazy_array(const MediaFiles& files, const RowForm& form, const std::string& digest,
                 const std::shared_ptr<const CachedSet>& cached) {
  return Array::from_rows(form.dtype, shape_of_set(files, form),
                          std::make_shared<MediaRows>(files, form, digest, cached));
}

/// These two return nothing if SetDecoder::decode() must start again.
std::optional<Array> decode_into_memory(const MediaFiles& files, SetDecoder& decoder) {
  std::string rows;
  if (!decoder.decode([&](std::string_view row) { rows += row; })) return std::nullopt;
  return Array::from_bytes(decoder.form().dtype, shape_of_set(files, decoder.form()),
                           std::move(rows));
}

std::optional<Array> decode_into_cache(const MediaFiles& files, SetDecoder& decoder,
                                       const std::string& key, const std::string& source,
                                       const MediaReading& reading) {
  const RowForm form = decoder.form();
  const double bytes = form.bytes() * static_cast<double>(files.count);
  CacheWriter writer(reading.cache, key, files.count, static_cast<std::size_t>(form.bytes()));
  reading.announce(fmt::format(
      "Decoding the {} of {}, {} in all. {}",
      count_of(files.count, form.is_clip() ? "clip" : "image"), source, format_bytes(bytes),
      writer.kept_rows() == files.count
          ? "The store keeps them for later commands."
          : fmt::format("The store has room for {}, and the others are decoded whenever they are "
                        "needed; see the key 'store: {{cache_gb}}'.",
                        writer.kept_rows())));
  Hasher hasher;
  const auto take = [&](std::string_view row) {
    hasher.add(row);
    writer.add(row);
  };
  if (!decoder.decode(take)) return std::nullopt;
  const std::string digest = hasher.digest();
  const auto cached = writer.finish({{"form", form}, {"digest", digest}});
  if (!cached && writer.kept_rows() > 0)
    reading.announce(
        "The store could not be written, so they are decoded whenever they are needed.");
  return lazy_array(files, form, digest, cached);
}

void check_keys_for(const RowForm& row, const MediaForm& given, const std::string& source) {
  if (row.is_clip() && (given.size || given.channels || given.depth))
    throw InputError("{}: 'size', 'color' and 'depth' are for images; clips have a 'length'",
                     source);
  if (!row.is_clip() && given.length)
    throw InputError("{}: 'length' is for sound; images have a 'size'", source);
  if (row.bytes() <= max_row_bytes) return;
  throw InputError("{}: decoded, one file takes {}, over the limit of {}; set a smaller '{}'",
                   source, format_bytes(row.bytes()), format_bytes(max_row_bytes),
                   row.is_clip() ? "length" : "size");
}

std::optional<std::pair<Array, RowForm>> cached_rows(const MediaFiles& files,
                                                     const std::string& key,
                                                     const DecodedCache& cache) {
  const auto cached = CachedSet::open(cache, key);
  if (!cached) return std::nullopt;
  files.count_as_read();
  const auto form = cached->facts().at("form").get<RowForm>();
  return std::pair(lazy_array(files, form, cached->facts().at("digest"), cached), form);
}

std::pair<Array, RowForm> read_rows_of(const MediaFiles& files, const MediaForm& given,
                                       const std::string& source, MediaReading& reading) {
  const std::string key = cache_key(files, given, reading.cache);
  if (const auto known = cached_rows(files, key, reading.cache)) return *known;
  files.prepare();
  SetDecoder decoder(files, given, reading);
  decoder.read_first_file();
  if (decoder.form().is_clip() && !given.length) decoder.find_longest_clip();
  check_keys_for(decoder.form(), given, source);
  while (std::max(decoder.form().bytes() * static_cast<double>(files.count), files.total_bytes) <
         least_mapped_bytes) {
    if (const auto rows = decode_into_memory(files, decoder)) return {*rows, decoder.form()};
  }
  const std::unique_ptr<FileLock> turn = reading.cache.wait_for_turn();
  // The process that had its turn before may have decoded this very set.
  if (const auto known = cached_rows(files, key, reading.cache)) return *known;
  for (;;) {
    if (const auto rows = decode_into_cache(files, decoder, key, source, reading))
      return {*rows, decoder.form()};
  }
}

}  // namespace

void MediaReading::refuse_unreadable() const {
  // A longer list would bury the advice, and then points to one cause anyway.
  constexpr std::size_t most_named = 1000;
  std::string lines;
  for (std::size_t i = 0; i < std::min(unreadable.size(), most_named); ++i)
    lines += "\n" + printable(unreadable[i]);
  if (unreadable.size() > most_named)
    lines += fmt::format("\nand {} more", unreadable.size() - most_named);
  throw InputError(
      "{} cannot be read. Mend or remove {}, or in a folder of classes, list names or endings to "
      "leave out under the set's key 'ignore':{}",
      count_of(unreadable.size(), "file"), unreadable.size() == 1 ? "it" : "them", lines);
}

SourcedArray read_media(const MediaFiles& files, MediaForm& form, const std::string& source,
                        MediaReading& reading) {
  if (files.count == 0) throw InputError("{}: has no image or WAV file", source);
  const auto [values, row] = read_rows_of(files, form, source, reading);
  row.complete(form);
  return {.values = values,
          .source = source,
          .kind = row.is_clip() ? SourcedArray::Kind::audio : SourcedArray::Kind::images,
          .files = files.paths};
}

}  // namespace deepassay
