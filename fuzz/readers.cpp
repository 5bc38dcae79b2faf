// The libFuzzer targets. Each program is named fuzz_READER, and runs that reader. A refusal is
// fine; any other exception, a crash, a hang or a huge allocation is a finding.
#include <cstdlib>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/cifar.hpp"
#include "formats/hdf5.hpp"
#include "formats/idx.hpp"
#include "formats/image.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/safetensors.hpp"
#include "formats/table.hpp"
#include "formats/wav.hpp"
#include "importers/model_file.hpp"

namespace deepassay {
namespace {

template <class NamedArrays>
void read_all(const Bytes& file) {
  const NamedArrays archive(file);
  for (const std::string& name : archive.names()) {
    if (!archive.read_words(name)) archive.read(name).to_floats();
  }
}

void read_npy(const Bytes& file) {
  if (!parse_npy_words(file)) parse_npy(file).to_floats();
}

/// DuckDB parses Parquet and JSON, and its cells then take the same way as these.
void read_text_table(const Bytes& file) {
  const Csv csv(file.view(), {});
  read_table(csv, infer_schema(csv, {.label = {"-1"}, .missing = Missing::mark}));
}

/// An architecture in JSON takes its weights from a file that scripts/fuzz.py puts here.
void read_model(const Bytes& file) {
  ModelRequest request;
  request.path = "model";
  parse_model(file, request);
}

struct Reader {
  std::string_view name;
  void (*read)(const Bytes&);
};

constexpr std::array readers{
    Reader{"npy", read_npy},
    Reader{"idx", [](const Bytes& file) { parse_idx(file).to_floats(); }},
    Reader{"gzip", [](const Bytes& file) { gunzip(file.view()); }},
    Reader{"npz", read_all<Npz>},
    Reader{"hdf5", read_all<Hdf5>},
    Reader{"safetensors", [](const Bytes& file) { parse_safetensors(file); }},
    Reader{"image", [](const Bytes& file) { parse_image(file.view()); }},
    Reader{"table", read_text_table},
    Reader{"wav", [](const Bytes& file) { parse_wav(file.view()); }},
    Reader{"cifar", [](const Bytes& file) { parse_cifar({&file, 1}); }},
    Reader{"onnx", read_model},
    Reader{"keras", read_model},
    Reader{"model_json", read_model},
};

const Reader* chosen = nullptr;

}  // namespace
}  // namespace deepassay

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** words) {
  const std::string program = deepassay::Path((*words)[0]).filename();
  deepassay::chosen =
      &deepassay::get_named(deepassay::readers, program.substr(program.find('_') + 1), "reader");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    // Not copied into a string, whose spare capacity would hide a read past the end.
    deepassay::chosen->read({nullptr, {data, size}});
  } catch (const deepassay::InputError&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
