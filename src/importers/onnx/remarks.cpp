// These remarks say how retraining an ONNX file may differ from the original model's training.
#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "core/registry.hpp"
#include "importers/onnx/lifting.hpp"
#include "importers/onnx/scikit_learn.hpp"

namespace deepassay::onnx_import {
namespace {

using Role = ConstantOrigins::Role;

/// Returns a phrase such as "layer 'a'" or "layer 'a' and 2 others".
std::string some_layers(const std::set<std::string>& names) {
  const std::string first = "layer " + quote(*names.begin());
  return names.size() == 1 ? first
                           : fmt::format("{} and {}", first, count_of(names.size() - 1, "other"));
}

void remark_on_batch_norm(const Lifting& lifting, ImportedModel& model) {
  std::size_t batch_norms = 0;
  bool has_convolution = false;
  bool has_dense = false;
  for (const Layer& layer : model.graph.layers) {
    if (layer.type == "batch_norm" && layer.shares.empty()) ++batch_norms;
    has_convolution = has_convolution || layer.traits().convolution;
    has_dense = has_dense || layer.traits().dense;
  }
  const std::optional<std::size_t> exported = lifting.constant_origins.batch_norms();
  const bool has_folded_name =
      std::ranges::any_of(lifting.file.initializers, [](const std::string& name) {
        return mentions(name, {"onnx::Conv_", "weight_bias", "fused_bn", "/batchnorm/"});
      });
  // PyTorch's older exporter folds only into convolutions.
  const bool folds_into_dense =
      lifting.file.producer == "tf2onnx" || lifting.constant_origins.is_from_newer_exporter();
  if (exported ? *exported > batch_norms : has_folded_name) {
    model.notes.emplace_back(
        "the export folded batch normalisation into the weights, so retraining lacks it; export it "
        "in training mode, without constant folding");
    model.retrained_as.emplace_back(
        "The retrained network lacks the batch normalisation that the ONNX export folded into the "
        "weights.");
  } else if (!exported && batch_norms == 0 &&
             (has_convolution || (folds_into_dense && has_dense))) {
    model.notes.emplace_back(
        "it has no batch normalisation; if the model had some, the export folded it into the "
        "weights, and retraining lacks it");
    model.retrained_as.emplace_back(
        "The retrained network has no batch normalisation. If the model had some, the ONNX export "
        "folded it into the weights.");
  }
}

void remark_on_dropout(const Lifting& lifting, ImportedModel& model) {
  if (lifting.has_idle_dropout) {
    model.notes.emplace_back(
        "its dropout is switched off, so retraining lacks it; export it in training mode");
    model.retrained_as.emplace_back(
        "The retrained network lacks the dropout that the ONNX file has switched off.");
  } else if (std::ranges::count(model.graph.layers, "dropout", &Layer::type) == 0) {
    model.notes.emplace_back(
        "it has no dropout; if the model had some, the export removed it, and retraining lacks it");
    model.retrained_as.emplace_back(
        "The retrained network has no dropout. If the model had some, the ONNX export removed it.");
  }
}

/// The digest ignores the order of the values, so a matrix and its transpose have the same one.
std::uint64_t digest_in_any_order(const Array& array) {
  std::uint64_t sum = array.size();
  for (const float value : array.to_floats()) {
    const std::uint64_t bits = std::bit_cast<std::uint32_t>(value);
    sum += bits * bits;
  }
  return sum;
}

struct Ties {
  /// These layers shared weights in the original model, but have separate weights here.
  std::set<std::string> untied;
  /// The file does not say if these equal weights were tied. They are retrained separately in
  /// `perhaps_tied`, and shared in `perhaps_separate`.
  std::set<std::string> perhaps_tied;
  std::set<std::string> perhaps_separate;

  void compare(const WeightUse& first, const WeightUse& later) {
    const ConstantOrigins::Source& one = first.source;
    const ConstantOrigins::Source& other = later.source;
    if (first.parameter == later.parameter) {
      if (other.is_array) perhaps_separate.insert(first.owner);
      return;
    }
    const bool is_unknown = one.is_module || other.is_module || one.is_array || other.is_array;
    // A copy of a layer has the same values in the same order; a transposed matrix is a tie.
    const bool may_be_a_copy = first.values.bytes() == later.values.bytes() && first.op == later.op;
    if (one.name == other.name || (is_unknown && !may_be_a_copy)) {
      untied.insert({first.owner, later.owner});
    } else if (is_unknown) {
      perhaps_tied.insert({first.owner, later.owner});
    }
  }
};

void remark_on_ties(const Lifting& lifting, ImportedModel& model) {
  std::map<std::uint64_t, std::vector<const WeightUse*>> by_values;
  Ties ties;
  for (const WeightUse& use : lifting.weight_uses) {
    if (is_uniform(use.values)) continue;
    std::vector<const WeightUse*>& earlier = by_values[digest_in_any_order(use.values)];
    for (const WeightUse* first : earlier) ties.compare(*first, use);
    const auto is_same = [&](const WeightUse* first) { return first->parameter == use.parameter; };
    if (std::ranges::none_of(earlier, is_same)) earlier.push_back(&use);
  }
  if (!ties.untied.empty()) {
    model.omissions.push_back({"tied_weights", fmt::format("the tie between the weights of {}",
                                                           some_layers(ties.untied))});
  }
  if (!ties.perhaps_tied.empty()) {
    model.retrained_as.push_back(
        fmt::format("The equal weights of {} are retrained separately. The ONNX file does not tell "
                    "whether they were tied.",
                    some_layers(ties.perhaps_tied)));
  }
  if (!ties.perhaps_separate.empty()) {
    model.retrained_as.push_back(
        fmt::format("All uses of {} share their weights in retraining. The ONNX file does not tell "
                    "whether they were only equal.",
                    some_layers(ties.perhaps_separate)));
  }
}

/// Learned values hardly ever repeat, whereas those of a Fourier basis or an edge filter do.
bool has_few_magnitudes(const Array& array) {
  // Magnitudes must repeat three times on average. The cap is far below the 10,000 levels to which
  // they are rounded, so that a large learned array cannot pass by collisions alone.
  const std::size_t most = std::min<std::size_t>(256, array.size() / 3);
  const std::vector<float> values = array.to_floats();
  const float largest =
      std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
  if (!std::isnormal(largest) || is_uniform(array)) return false;
  std::set<long> magnitudes;
  for (const float value : values) {
    magnitudes.insert(std::lround(std::abs(value) / largest * 1e4F));
    if (magnitudes.size() > most) return false;
  }
  return true;
}

/// Checks for a matrix or filter that may be a parameter or a buffer. One with a bias is learned.
bool is_doubtful(const WeightUse& use, const Graph& graph) {
  const Layer* layer = find_named(graph.layers, use.owner);
  if (layer == nullptr || use.values.shape().size() < 2 || layer->fields.value("use_bias", false) ||
      !mentions(use.op, {"MatMul", "Gemm", "Conv", "Einsum", "Gather"}))
    return false;
  return use.role == Role::computed ? use.op == "MatMul" : use.role != Role::parameter;
}

void settle_doubtful_weights(const Lifting& lifting, ImportedModel& model) {
  if (!lifting.is_from_pytorch()) return;
  const auto has_doubt = [&](const WeightUse& use) { return is_doubtful(use, model.graph); };
  // A model must have learned something, so if all its weights are in doubt, they are its
  // parameters.
  const bool has_others = !std::ranges::all_of(lifting.weight_uses, has_doubt);
  std::set<std::string> frozen;
  std::set<std::string> learned;
  for (const WeightUse& use : lifting.weight_uses | std::views::filter(has_doubt)) {
    if (use.role == Role::buffer || (has_others && has_few_magnitudes(use.values))) {
      frozen.insert(use.owner);
    } else if (use.role == Role::computed || !has_others) {
      learned.insert(use.owner);
    } else if (std::ranges::count(model.omissions, use.owner, &Omission::layer) == 0) {
      model.omissions.push_back({use.owner + "/weights", "the tensor " + quote(use.source.name),
                                 use.owner, Omission::Kind::constant});
    }
  }
  for (Layer& layer : model.graph.layers) layer.frozen = frozen.contains(layer.owner);
  if (!frozen.empty()) {
    model.retrained_as.push_back(
        fmt::format("The weights of {} are taken to be constants, and stay frozen unless 'freeze' "
                    "names other layers.",
                    some_layers(frozen)));
  }
  if (!learned.empty()) {
    model.retrained_as.push_back(
        fmt::format("The ONNX file does not tell whether the weights of {} were learned. They are "
                    "retrained unless 'freeze' names them.",
                    some_layers(learned)));
  }
}

}  // namespace

void add_remarks(const Lifting& lifting, ImportedModel& model) {
  // scikit-learn's networks have neither of these.
  if (!is_from_scikit_learn(lifting.file)) {
    remark_on_batch_norm(lifting, model);
    remark_on_dropout(lifting, model);
  }
  remark_on_ties(lifting, model);
  settle_doubtful_weights(lifting, model);
  if (const std::set<std::string>& kept = lifting.kept_constants; !kept.empty()) {
    const std::string which =
        fmt::format("{}, such as {}", count_of(kept.size(), "constant"), quote(*kept.begin()));
    model.notes.push_back(
        fmt::format("retraining keeps {}, as the file does not say that they were learned", which));
    model.retrained_as.push_back(fmt::format(
        "Retraining keeps the values of {}. The ONNX file does not tell whether they were learned.",
        which));
  }
  for (const Layer& layer : model.graph.layers) {
    if (layer.fields.value("operator", "") != "BatchNormalization") continue;
    model.omissions.push_back({layer.name + "/batch_statistics",
                               "the batch statistics of layer " + quote(layer.name), layer.name});
  }
}

}  // namespace deepassay::onnx_import
