// ONNX's own node tests, from the onnx package.
#include <algorithm>

#include "core/error.hpp"
#include "engine/operators.hpp"
#include "formats/onnx_file.hpp"
#include "importers/prediction.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

/// A protocol buffer's field of bytes.
std::string as_field(unsigned number, std::string_view content) {
  std::string field(1, static_cast<char>((number << 3U) | 2U));
  std::size_t length = content.size();
  for (; length >= 128; length >>= 7U) field += static_cast<char>(length | 128U);
  return (field + static_cast<char>(length)).append(content);
}

/// Reads a lone TensorProto as the one initialiser (field 5) of a model's graph (field 7), which
/// also needs an output (field 12).
Array parse_tensor(const Bytes& file) {
  const Bytes model(as_field(7, as_field(5, file.view()) + as_field(12, "")));
  const OnnxFile parsed = parse_onnx(model, {});
  if (parsed.constants.empty()) throw InputError("it is a tensor of strings");
  return parsed.constants.begin()->second;
}

std::vector<Array> read_tensors(const Path& test, const std::string& stem) {
  std::vector<Array> tensors;
  for (;;) {
    const Path file = test / "test_data_set_0" / fmt::format("{}_{}.pb", stem, tensors.size());
    if (!exists(file)) return tensors;
    tensors.push_back(parse_tensor(content_of(file)));
  }
}

/// The fields of a protocol buffer with this number; of a number, its first byte. Tests are chosen
/// with this and not with our reader, so that one counts even if it cannot be read.
std::vector<std::string_view> fields(std::string_view message, std::uint64_t number) {
  const auto varint = [&] {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(message[0]);
      message.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  };
  std::vector<std::string_view> found;
  while (!message.empty()) {
    const std::uint64_t key = varint();
    const std::string_view start = message;
    const std::uint64_t kind = key & 7U;
    const std::uint64_t value = kind == 0 || kind == 2 ? varint() : 0;
    std::size_t length = kind == 2 ? value : 0;
    if (kind == 1 || kind == 5) length = kind == 1 ? 8 : 4;
    if (key >> 3U == number)
      found.push_back(kind == 0 ? start.substr(0, 1) : message.substr(0, length));
    message.remove_prefix(length);
  }
  return found;
}

/// A float test has float32 among its inputs and outputs, and besides only integers and booleans.
bool is_float_test_of_supported_operators(std::string_view model) {
  static const Names supported = engine::operator_names();
  const std::string_view graph = fields(model, 7).at(0);
  for (const std::string_view node : fields(graph, 1)) {
    const std::string op(fields(node, 4).at(0));
    if (op != "Constant" && !std::ranges::binary_search(supported, op)) return false;
  }
  bool has_floats = false;
  for (const std::uint64_t side : {11U, 12U}) {
    for (const std::string_view value : fields(graph, side)) {
      const auto tensor = fields(fields(value, 2).at(0), 1);
      const int type = tensor.empty() ? 0 : fields(tensor[0], 1).at(0)[0];
      if (type != 1 && type != 6 && type != 7 && type != 9) return false;
      has_floats = has_floats || type == 1;
    }
  }
  return has_floats;
}

/// Whether every output was given. A wrong one fails the test.
bool passes(const Path& test) {
  const std::vector<Array> expected = read_tensors(test, "output");
  for (std::size_t output = 0; output < expected.size(); ++output) {
    const Prediction prediction = predict_from_file(
        {.model = ModelRequest{.path = test / "model.onnx", .output = std::to_string(output)},
         .inputs = read_tensors(test, "input")});
    const double error = error_between(prediction.output, expected[output]);
    EXPECT_LT(error, 1e-4) << test.filename() << " output " << output;
    if (error >= 1e-4) return false;
  }
  return true;
}

}  // namespace

TEST(NodeSuite, MostFloatTestsPassAndNoTestGivesAWrongResult) {
  std::size_t counted = 0;
  std::size_t passed = 0;
  std::size_t others_passed = 0;
  for (const Path& model : files_ending(DEEPASSAY_ONNX_SUITE, ".onnx")) {
    if (model.parent_path().parent_path().filename() != "node") continue;
    const bool counts = is_float_test_of_supported_operators(content_of(model));
    bool right = false;
    const std::string refusal = input_error([&] { right = passes(model.parent_path()); });
    if (counts && !right)
      std::cout << model.parent_path().filename().string() << ": "
                << refusal.substr(refusal.find(": ") + 1) << '\n';
    counted += counts ? 1 : 0;
    (counts ? passed : others_passed) += right ? 1 : 0;
  }
  std::cout << passed << " of " << counted << " float tests pass, and " << others_passed
            << " others\n";
  EXPECT_GT(counted, 700U);
  EXPECT_GE(passed * 100, counted * 90);
}

}  // namespace deepassay
