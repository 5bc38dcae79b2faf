#include "core/hash.hpp"

#include <fmt/compile.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/hasher.hpp"

namespace deepassay {
namespace {

std::string as_hexadecimal(XXH128_hash_t hash) {
  return fmt::format(FMT_COMPILE("{:016x}{:016x}"), hash.high64, hash.low64);
}

}  // namespace

struct Hasher::State {
  XXH3_state_t hashed{};
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hashed); }

Hasher::~Hasher() = default;

void Hasher::add(std::string_view bytes) {
  XXH3_128bits_update(&state_->hashed, bytes.data(), bytes.size());
}

std::string Hasher::digest() const { return as_hexadecimal(XXH3_128bits_digest(&state_->hashed)); }

std::string digest_of(std::string_view bytes) {
  return as_hexadecimal(XXH3_128bits(bytes.data(), bytes.size()));
}

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace deepassay
