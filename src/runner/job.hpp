#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "edit/variant.hpp"

namespace deepassay {

/// One training of a subject or of a variant of it.
struct Job {
  std::shared_ptr<const Variant> variant;
  /// Shared by the replicates of one variant.
  Stream stream{0};
  std::size_t replicate = 0;
  /// Originals keep their full outputs, and their weights under more settings.
  bool original = false;

  /// Names the job's instance in a store.
  std::string key(const engine::Device& device) const;
};

std::vector<Job> replicate_jobs(const Job& first, std::size_t count);

/// The subject's own instances, which all commands share.
std::vector<Job> original_jobs(const Subject& subject, std::size_t count);

/// What running a job gave.
struct Instance {
  enum class Status : std::uint8_t { trained, diverged, crashed };
  Status status = Status::trained;
  /// Why it diverged or crashed.
  std::string reason;
  engine::Curve curve;
  std::string cpu;
  /// One for each of the subject's sets, if it was trained.
  std::vector<Outcomes> outcomes;

  /// NaN unless it was trained.
  double measure(const Metric& metric, const Subject& subject, std::size_t set) const;
};

std::string_view name_of(Instance::Status status);

}  // namespace deepassay
