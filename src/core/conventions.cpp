#include "core/conventions.hpp"

namespace deepassay {

const std::vector<Conventions>& published_conventions() {
  static const std::vector<Conventions> tools{
      {.name = "deepcrime",
       .round_p = true,
       .published_deepcrime_score = true,
       .deviation_buckets = true,
       .tables_noised_as_images = true,
       .binary_search = true},
      {.name = "dissertation",
       .round_p = true,
       .two_sided_kill = true,
       .deviation_buckets = true,
       .tables_noised_as_images = true,
       .score_idle_edits = true},
      {.name = "pmt",
       .round_p = true,
       .two_sided_kill = true,
       .deviation_buckets = true,
       .tables_noised_as_images = true,
       .posterior_fit_on_grid = true,
       .published_jackknife = true},
      {.name = "deepfault", .suspects_without_failures = true},
  };
  return tools;
}

}  // namespace deepassay
