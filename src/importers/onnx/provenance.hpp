#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "importers/onnx/trace.hpp"

namespace deepassay::onnx_import {

/// What a file tells of where its constants came from. ONNX itself does not tell parameters from
/// buffers, and exporters store equal values once, so this reads what PyTorch's two exporters leave
/// in names and metadata.
class Provenance {
 public:
  enum class Role : std::uint8_t {
    parameter,
    buffer,    ///< Or another tensor that training leaves alone.
    named,     ///< One of the two, and its name does not say which.
    computed,  ///< By the exporter, from tensors that the file does not name.
  };

  struct Source {
    /// The same for all uses of one parameter. Empty if the values alone may be all that they
    /// share.
    std::string name;
    /// It is only the module that reads the constant, so two sources may yet be one parameter.
    bool is_module = false;
    /// It is only the stored array, which may stand for several equal parameters.
    bool is_array = false;
  };

  Provenance(const OnnxFile& file, const Trace& trace);

  /// The operand must be a constant of floats.
  Role role(const OnnxNode& node, std::size_t operand) const;
  Source source(const OnnxNode& node, std::size_t operand) const;

  bool is_from_newer_exporter() const { return is_from_newer_exporter_; }
  /// How many batch normalisations the module had, if the file tells.
  std::optional<std::size_t> batch_norms() const;

 private:
  std::string origin(const OnnxNode& node, std::size_t operand) const;
  Names tensors_in_call(const OnnxNode& node) const;
  std::optional<Role> role_by_signature(const std::string& origin) const;
  std::string module_of(const OnnxNode& node) const;

  const OnnxFile& file_;
  const Trace& trace_;
  bool is_from_newer_exporter_ = false;
  /// The module's tensors, by their names in its state dict.
  std::map<std::string, Role> roles_;
  /// Their names in calls.
  std::set<std::string> placeholders_;
  /// Of the older exporter: the paths of the modules that have nodes.
  std::set<std::string> modules_;
  std::set<std::string> normalizing_modules_;
};

bool mentions(const std::string& name, std::initializer_list<std::string_view> words);

/// Whether all its values are equal, as in a new bias.
bool is_uniform(const Array& array);

}  // namespace deepassay::onnx_import
