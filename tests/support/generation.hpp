#pragma once

#include "support/files.hpp"

// Each writes data and deepassay.yaml, and returns that project.
namespace deepassay {

/// Bytes of 16 x 16 pixels: class 0 is a ring, and class 1 a ring with a gap.
Json write_rings(const Scratch& folder, bool dark_on_light = false);

/// Noisy colour images, whose class is the channel that is a little brighter.
Json write_tinted_images(const Scratch& folder);

/// Short reviews in a table with a column `source`, beside a small WordNet and lexicon.
Json write_reviews(const Scratch& folder);

}  // namespace deepassay
