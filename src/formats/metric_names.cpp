#include "formats/metric_names.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/text.hpp"

namespace deepassay {
namespace {

using WordList = std::initializer_list<std::string_view>;

/// Splits a cell into lower-case words. A capital after a small letter starts a new word.
Names words_of(std::string_view cell) {
  Names words;
  char last = ' ';
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  for (const char c : cell) {
    if (is_small(c) || is_capital(c)) {
      if (is_small(last) ? is_capital(c) : !is_capital(last)) words.emplace_back();
      words.back() += to_lower({&c, 1});
    }
    last = c;
  }
  return words;
}

bool is_among(const std::string& word, WordList list) { return std::ranges::count(list, word) > 0; }

bool has_word(const Names& words, WordList list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_among(word, list); });
}

bool is_loss_word(const std::string& word) {
  return is_among(word, {"loss", "losses", "logloss", "mse", "rmse", "mae", "mape", "msle"});
}

bool is_metric_word(const std::string& word) {
  return is_loss_word(word) ||
         is_among(word, {"accuracy", "accuracies", "acc",     "metric",  "score", "f",
                         "r",        "auc",        "roc",     "recall",  "iou",   "precision",
                         "reward",   "top",        "test",    "val",     "train", "validation",
                         "eval",     "balanced",   "squared", "absolute"});
}

}  // namespace

bool tells_of_failure(std::string_view cell) {
  const Names words = words_of(cell);
  return has_word(words, {"timeout", "timed", "failed", "fail", "crashed", "crash", "diverged",
                          "killed", "oom", "aborted", "cancelled", "canceled", "skipped",
                          "exception", "traceback", "preempted", "interrupted", "none", "nan"}) ||
         to_lower(cell).find("out of memory") != std::string::npos ||
         to_lower(cell).find("error: ") != std::string::npos;
}

bool is_metric_name(std::string_view cell) {
  const Names words = words_of(cell);
  return !words.empty() && std::ranges::all_of(words, is_metric_word);
}

bool is_usual_header(std::string_view cell) {
  const Names words = words_of(cell);
  return std::ranges::any_of(words, is_metric_word) ||
         has_word(words, {"value", "values", "scores", "result", "results", "rate", "original",
                          "mutant", "baseline", "model"});
}

bool names_a_loss(std::string_view cell) {
  const Names words = words_of(cell);
  // scikit-learn negates its errors, as in neg_mean_squared_error.
  if (has_word(words, {"neg", "acc", "accuracy"})) return false;
  return std::ranges::any_of(words, is_loss_word) || has_word(words, {"error", "errors", "err"});
}

}  // namespace deepassay
