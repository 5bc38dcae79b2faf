// The failing inputs that a repair learns from, and those that it is judged on.
#pragma once

#include "data/sample_space.hpp"
#include "project/project.hpp"

namespace deepassay::repair {

struct FailureSet {
  std::shared_ptr<const Dataset> data;
  /// Each entry is the digest of the input that the row was made from, or else of the row itself.
  Names seeds;

  FailureSet select(const std::vector<std::size_t>& rows) const;
  void add(const FailureSet& more);
};

/// Reads npz files with x, y and perhaps seed_x, as `generate`, `localize` and `metamorphic` write
/// them. Repeated inputs are kept once, and the data are null if there are no inputs. Throws
/// InputError if a file does not fit the project.
FailureSet read_failures(const Project& project, const std::vector<Path>& files);

/// Repeats all rows `copies` times. With a space of images, all copies after the first are turned,
/// zoomed and shifted a little, each in its own way.
std::shared_ptr<const Dataset> repeated(const Dataset& data, std::size_t copies,
                                        const SampleSpace* images, Stream stream);

struct FailureSplit {
  std::vector<std::size_t> trained;
  std::vector<std::size_t> held_out;
};

/// Holds out about `fraction` of the rows, and keeps the rows of one seed together. There must be
/// two or more seeds.
FailureSplit split_by_seed(const Names& seeds, double fraction, Stream stream);

}  // namespace deepassay::repair
