#include "model/vocabulary.hpp"

#include <algorithm>

#include "core/registry.hpp"

namespace deepassay {

const std::vector<Term>& activation_terms() {
  static const std::vector<Term> terms{
      {"elu", "x if x > 0, else `alpha` (exp(x) - 1)"},
      {"softmax", "exp(x) / sum(exp(x)) over `axis`"},
      {"selu", "1.0507 (x if x > 0, else 1.6733 (exp(x) - 1))"},
      {"softplus", "log(1 + exp(x))"},
      {"softsign", "x / (1 + abs(x))"},
      {"relu", "max(x, 0)"},
      {"tanh", "tanh(x)"},
      {"sigmoid", "1 / (1 + exp(-x))"},
      {"hard_sigmoid", "clip(0.2 x + 0.5, 0, 1), as in Keras 2"},
      {"exponential", "exp(x)"},
      {"linear", "x", {"none"}},
      {"leaky_relu", "x if x > 0, else `negative_slope` x"},
      {"relu6", "clip(x, 0, 6)"},
      {"bounded_relu",
       "min(x, `max_value`) if x > `threshold`, else `negative_slope` (x - `threshold`)"},
      {"gelu", "x P(Z < x) for a standard normal Z"},
      {"gelu_tanh", "gelu's approximation by tanh"},
      {"silu", "x sigmoid(x)", {"swish"}},
      {"mish", "x tanh(softplus(x))"},
      {"hard_sigmoid6", "clip(x / 6 + 0.5, 0, 1): the hard_sigmoid of Keras 3 and PyTorch"},
      {"hard_silu", "x hard_sigmoid6(x)", {"hard_swish"}},
      {"log_softmax", "log(softmax(x)) over `axis`"},
  };
  return terms;
}

const std::vector<Term>& loss_terms() {
  static const std::vector<Term> terms{
      {"mean_squared_error", "mean((p - y)^2)", {"mse"}},
      {"mean_absolute_error", "mean(abs(p - y))", {"mae"}},
      {"mean_absolute_percentage_error", "100 mean(abs(p - y) / max(abs(y), 1e-7))", {"mape"}},
      {"mean_squared_logarithmic_error",
       "mean((log(1 + p) - log(1 + y))^2), with p and y at least 1e-7",
       {"msle"}},
      {"squared_hinge", "mean(max(1 - y p, 0)^2), with 0/1 targets as -1/1"},
      {"hinge", "mean(max(1 - y p, 0)), with 0/1 targets as -1/1"},
      {"categorical_hinge", "max(1 + max((1 - y) p) - sum(y p), 0)"},
      {"logcosh", "mean(log(cosh(p - y)))"},
      {"huber_loss", "Half the squared error up to 1, linear beyond", {"huber"}},
      {"categorical_crossentropy", "-sum(y log(p)), with p scaled to sum to 1, then clipped"},
      {"binary_crossentropy", "-mean(y log(p) + (1 - y) log(1 - p)), with p clipped", {"bce"}},
      {"kullback_leibler_divergence",
       "sum(y log(y / p)), with both clipped",
       {"kl_divergence", "kld"}},
      {"poisson", "mean(p - y log(p + 1e-7))"},
      {"sparse_categorical_crossentropy",
       "As categorical_crossentropy, but p is clipped before it is scaled"},
      {"gaze_angle",
       "For two outputs: acos(u(p) . u(y)), where u(a, b) = (sin a cos b, sin a sin b, cos a)"},
      {"negative_log_likelihood", "-sum(y p), for outputs that are log-probabilities", {"nll"}},
  };
  return terms;
}

bool same_name(std::string_view left, std::string_view right) {
  const auto fold = [](std::string_view name) {
    std::string folded = to_lower(name);
    std::erase(folded, '_');
    return folded;
  };
  return fold(left) == fold(right);
}

std::string canonical_name(const std::vector<Term>& terms, std::string_view name,
                           std::string_view what) {
  const auto matches = [&](std::string_view spelling) { return same_name(spelling, name); };
  for (const Term& term : terms) {
    if (matches(term.name) || std::ranges::any_of(term.aliases, matches)) {
      return std::string(term.name);
    }
  }
  throw InputError("{}", unknown_name(what, name, names_of(terms)));
}

}  // namespace deepassay
