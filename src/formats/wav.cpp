#include "formats/wav.hpp"

#include <sndfile.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "core/error.hpp"

namespace deepassay {
namespace {

struct Cursor {
  std::string_view file;
  sf_count_t position = 0;

  static Cursor& of(void* self) { return *static_cast<Cursor*>(self); }

  static sf_count_t length(void* self) { return std::ssize(of(self).file); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t end = length(self);
    sf_count_t origin = whence == SEEK_END ? end : 0;
    if (whence == SEEK_CUR) origin = tell(self);
    return of(self).position = origin + std::clamp(offset, -origin, end - origin);
  }

  static sf_count_t read(void* out, sf_count_t count, void* self) {
    const auto got = static_cast<sf_count_t>(of(self).file.copy(
        static_cast<char*>(out), std::max<sf_count_t>(0, count), of(self).position));
    of(self).position += got;
    return got;
  }
};

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (std::size_t at = 4; at-- > 0;) value = (value * 256) + static_cast<std::uint8_t>(bytes[at]);
  return value;
}

/// libsndfile would take a truncated file for a shorter clip, and would decode any codec.
void check_chunks(std::string_view file) {
  constexpr std::size_t unknown_length = 0x7FFF0000;  // Streaming recorders write this or more.
  for (std::size_t at = 12; at + 10 <= file.size();) {
    const std::string_view chunk = file.substr(at);
    const std::size_t length = little_endian(chunk.substr(4));
    const std::size_t codec = little_endian(chunk.substr(6)) >> 16U;
    if (chunk.starts_with("fmt ") && codec != 1 && codec != 3 && codec != 0xFFFE)
      throw InputError("the WAV file is compressed; save it as PCM");
    if (chunk.starts_with("data") && (length <= chunk.size() - 8 || length >= unknown_length))
      return;
    at += 8 + length + (length % 2);
  }
  throw InputError("the WAV file is empty or truncated; save or copy it again");
}

}  // namespace

bool is_wav(std::string_view file) {
  return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8).starts_with("WAVE");
}

Clip parse_wav(std::string_view file) {
  if (!is_wav(file)) throw InputError("it is not a WAV file");
  check_chunks(file);
  static std::mutex library;  // libsndfile keeps the error of a failed open in a global.
  std::unique_lock lock(library);
  SF_VIRTUAL_IO functions{Cursor::length, Cursor::seek, Cursor::read, nullptr, Cursor::tell};
  Cursor cursor{file};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> sound(
      sf_open_virtual(&functions, SFM_READ, &info, &cursor), sf_close);
  if (!sound || info.channels < 1 || info.frames > std::ssize(file) / info.channels) {
    throw InputError("the WAV file cannot be read ({}); save it as PCM",
                     sound ? "it is compressed" : sf_strerror(nullptr));
  }
  lock.unlock();
  std::vector<float> frames(static_cast<std::size_t>(info.frames * info.channels));
  Clip clip{info.samplerate};
  clip.samples.resize(sf_readf_float(sound.get(), frames.data(), info.frames));
  for (std::size_t i = 0; i < clip.samples.size() * info.channels; ++i)
    clip.samples[i / info.channels] += frames[i] / static_cast<float>(info.channels);
  return clip;
}

}  // namespace deepassay
