#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "importers/onnx/trace.hpp"

namespace deepassay::onnx_import {

/// Infers where an ONNX file's constants came from. ONNX does not distinguish parameters from
/// buffers, and exporters store equal values once, so this reads the names and metadata that
/// PyTorch's two exporters leave.
class ConstantOrigins {
 public:
  enum class Role : std::uint8_t {
    parameter,
    buffer,    ///< It is a buffer, or another tensor that is not trained.
    named,     ///< It is a parameter or a buffer, but its name does not say which.
    computed,  ///< The exporter computed it from tensors that the file does not name.
  };

  struct Source {
    /// The name is the same for all uses of one parameter. It is empty if the uses may have only
    /// their values in common.
    std::string name;
    /// If set, the name is only the reading module's, so two sources may still be one parameter.
    bool is_module = false;
    /// If set, the name is only the stored array's, which may stand for several equal parameters.
    bool is_array = false;
  };

  ConstantOrigins(const OnnxFile& file, const Trace& trace);

  /// The operand must be a constant of floats.
  Role role(const OnnxNode& node, std::size_t operand) const;
  Source source(const OnnxNode& node, std::size_t operand) const;

  bool is_from_newer_exporter() const { return is_from_newer_exporter_; }
  /// Returns how many batch normalisations the PyTorch module had, if the file records that.
  std::optional<std::size_t> batch_norms() const;

 private:
  std::string origin(const OnnxNode& node, std::size_t operand) const;
  Names tensors_in_call(const OnnxNode& node) const;
  std::optional<Role> role_by_signature(const std::string& origin) const;
  std::string module_of(const OnnxNode& node) const;

  const OnnxFile& file_;
  const Trace& trace_;
  bool is_from_newer_exporter_ = false;
  /// Maps each name in the module's state dict to that tensor's role.
  std::map<std::string, Role> roles_;
  /// These are the placeholder names by which exported calls refer to the module's tensors.
  std::set<std::string> placeholders_;
  /// The paths of the modules that have nodes, in files from the older exporter.
  std::set<std::string> modules_;
  std::set<std::string> normalizing_modules_;
};

bool mentions(const std::string& name, std::initializer_list<std::string_view> words);

/// Returns whether all values are equal, as in a newly initialised bias.
bool is_uniform(const Array& array);

}  // namespace deepassay::onnx_import
