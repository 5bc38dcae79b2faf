#include "engine/network/plan/padded_images.hpp"

#include <utility>

#include "engine/kernels/elementwise.hpp"

namespace deepassay::engine {
namespace {

Window on_padded_images(Window window) {
  for (WindowAxis* axis : {&window.rows, &window.columns})
    axis->input += std::exchange(axis->pad_before, 0) + std::exchange(axis->pad_after, 0);
  return window;
}

}  // namespace

PaddedImages::PaddedImages(const Window& window)
    : window_(on_padded_images(window)),
      rows_(window.rows.input),
      line_(window.columns.input * window.channels),
      padded_line_(window_.columns.input * window.channels),
      size_(rows_ * line_),
      padded_size_(window_.rows.input * padded_line_),
      corner_((window.rows.pad_before * padded_line_) +
              (window.columns.pad_before * window.channels)) {}

template <class Visit>
void PaddedImages::for_each_line(std::size_t count, const Visit& visit) const {
  for (std::size_t image = 0; image < count; ++image) {
    for (std::size_t row = 0; row < rows_; ++row)
      visit((image * size_) + (row * line_),
            (image * padded_size_) + corner_ + (row * padded_line_));
  }
}

const float* PaddedImages::pad(Values images, std::size_t first, std::size_t count) {
  const float* plain = &images[first * size_];
  if (padded_size_ == size_) return plain;
  // A buffer starts as zeros, and nothing ever writes to the borders.
  const Values padded = padded_.sized(count * padded_size_);
  for_each_line(count, [&](std::size_t from, std::size_t to) {
    std::copy_n(plain + from, line_, &padded[to]);
  });
  return padded.data();
}

float* PaddedImages::start(Values images, std::size_t first, std::size_t count, bool clears,
                           bool adds) {
  target_ = images.subspan(first * size_, count * size_);
  adds_ = adds;
  const bool is_plain = padded_size_ == size_;
  const Values room = is_plain ? target_ : written_.sized(count * padded_size_);
  if (clears && !(is_plain && adds)) std::ranges::fill(room, 0.0F);
  return room.data();
}

void PaddedImages::finish() {
  if (padded_size_ == size_) return;
  for_each_line(target_.size() / size_, [&](std::size_t to, std::size_t from) {
    const Values line = written_.values().subspan(from, line_);
    if (adds_) {
      add_scaled(line, 1, target_.subspan(to, line_));
    } else {
      std::ranges::copy(line, &target_[to]);
    }
  });
}

}  // namespace deepassay::engine
