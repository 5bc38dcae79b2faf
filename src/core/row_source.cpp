#include "core/row_source.hpp"

#include "core/error.hpp"
#include "core/hasher.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"

namespace deepassay {

std::string RowSource::recall(const std::string& /*question*/,
                              const std::function<std::string()>& compute) const {
  return compute();
}

std::string RowSource::digest() const {
  Hasher hasher;
  for (std::size_t index = 0; index < rows_; ++index) {
    throw_if_interrupted();
    hasher.add(row(index).view());
  }
  return hasher.digest();
}

std::string_view RowSource::whole() const {
  constexpr std::size_t most_bytes = 4'000'000'000;
  std::call_once(loaded_, [&] {
    if (rows_ * row_size_ > most_bytes) {
      throw InputError(
          "this step needs all {} rows of a set in memory, which takes {}, over the limit of {}; "
          "choose fewer with the set's key 'take'",
          rows_, format_bytes(static_cast<double>(rows_ * row_size_)),
          format_bytes(static_cast<double>(most_bytes)));
    }
    whole_.clear();
    whole_.reserve(rows_ * row_size_);
    for (std::size_t index = 0; index < rows_; ++index) {
      throw_if_interrupted();
      whole_ += row(index).view();
    }
  });
  return whole_;
}

}  // namespace deepassay
