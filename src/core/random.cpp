#include "core/random.hpp"

#include <cmath>
#include <numbers>

#include "core/hash.hpp"

namespace deepassay {
namespace {

constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
  return value ^ (value >> 31U);
}

}  // namespace

Stream Stream::child(std::string_view meaning) const { return Stream(hash64(meaning, key_)); }

Stream Stream::child(std::uint64_t number) const {
  return Stream(mix(mix(key_) ^ mix(number + golden_gamma)));
}

std::uint64_t Random::bits() { return mix(state_ += golden_gamma); }

double Random::uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

// The modulo bias is below count / 2^64.
std::size_t Random::below(std::size_t count) { return bits() % count; }

float Random::normal() {
  has_spare_normal_ = !has_spare_normal_;
  if (!has_spare_normal_) return spare_normal_;
  // This is the Box-Muller transform, on two 24-bit fields of one draw.
  const std::uint64_t draw = bits();
  const float nonzero = static_cast<float>((draw >> 40U) + 1) * 0x1p-24F;
  const float angle = static_cast<float>(draw & 0xffffffU) * 0x1p-23F * std::numbers::pi_v<float>;
  const float radius = std::sqrt(-2 * std::log(nonzero));
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

}  // namespace deepassay
