// A campaign's findings and its document share these sentences, so that they agree.
#pragma once

#include <string>
#include <vector>

#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

/// A mutant that the test set does not kill.
struct Survivor {
  std::string id;
  std::string sentence;
  /// The numbers behind the sentence.
  std::string evidence;
};

struct Survivors {
  /// Another measure of the test set notices these. None notices those of the next three groups.
  std::vector<Survivor> noticed;
  /// The training set kills these, so a better test set might too.
  std::vector<Survivor> missed;
  /// The training set does not kill these either.
  std::vector<Survivor> unnoticed;
  /// The training set says nothing about these.
  std::vector<Survivor> others;
  /// These are significantly better than the original, and leave its data whole.
  std::vector<Survivor> hints;
};

Survivors find_survivors(const MutationResult& result);

std::string campaign_headline(const MutationResult& result);

/// Says what acceptance.json asserts, and how often one run of a fault fails it.
std::string acceptance_sentence(const MutationResult& result);

/// Sentences that limit what the verdicts are about.
Names scope_sentences(const MutationResult& result);

/// Returns scope_sentences(), plus sentences on the weak set, the control, the further criteria,
/// kills that are not monotone, and mutants without a verdict.
Names campaign_notes(const MutationResult& result);

}  // namespace deepassay::mutation
