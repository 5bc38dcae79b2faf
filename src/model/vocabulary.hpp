#pragma once

#include <string>
#include <string_view>
#include <vector>

// This header lists the names of activations and losses. The engine holds their arithmetic.
namespace deepassay {

struct Term {
  std::string_view name;
  std::string_view meaning;
  /// Other spellings that a project file may use.
  std::vector<std::string_view> aliases;
};

/// The first `deepcrime_activations` are those that DeepCrime's operator chooses from.
const std::vector<Term>& activation_terms();
inline constexpr std::size_t deepcrime_activations = 11;

/// The first `deepcrime_losses` are those that DeepCrime's operator chooses from.
const std::vector<Term>& loss_terms();
inline constexpr std::size_t deepcrime_losses = 13;

/// Whether two names differ only in letter case and underscores, as Keras' classes and functions
/// do.
bool same_name(std::string_view left, std::string_view right);

/// Maps any spelling of a term to its own name. Throws InputError, calling the terms `what`.
std::string canonical_name(const std::vector<Term>& terms, std::string_view name,
                           std::string_view what);

}  // namespace deepassay
