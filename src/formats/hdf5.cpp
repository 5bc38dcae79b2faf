#include "formats/hdf5.hpp"

#include "core/error.hpp"
#include "core/json.hpp"
#include "formats/bytes.hpp"
#include "formats/hdf5_library.hpp"
#include "formats/isolation.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

/// The library trusts the sizes and pointers in a file, so a damaged one can crash or hang it.
Bytes isolated(std::size_t bytes, const std::function<std::string()>& task) {
  const std::optional<Bytes> result = run_isolated(task, bytes);
  if (!result) throw InputError("the HDF5 file is damaged; save or copy it again");
  return *result;
}

}  // namespace

bool is_hdf5(std::string_view file) {
  // MATLAB puts a header of 512 bytes first.
  const auto signed_at = [&](std::size_t at) {
    return file.size() > at && file.substr(at).starts_with("\x89HDF\r\n\x1A\n");
  };
  return signed_at(0) || signed_at(512);
}

Hdf5::Hdf5(Bytes file) : file_(std::move(file)) {
  const Bytes packed = isolated(file_.size(), [&] { return hdf5::list_content(file_.view()); });
  const nlohmann::json content = nlohmann::json::from_cbor(packed.view());
  content.at("groups").get_to(attributes_);
  for (const auto& [path, entry] : content.at("arrays").items()) {
    names_.push_back(path);
    stored_[path] = {entry.value("type", DType::f32), entry.value("shape", Shape()),
                     entry.value<std::int64_t>("offset", -1), entry.value("problem", ""),
                     entry.value("words", false)};
  }
}

Names Hdf5::texts(const std::string& group, const std::string& attribute) const {
  if (!has_group(group) || !attributes_.at(group).contains(attribute)) return {};
  return attributes_.at(group).at(attribute);
}

Array Hdf5::read(const std::string& path) const {
  const auto found = stored_.find(path.starts_with('/') ? path.substr(1) : path);
  if (found == stored_.end()) {
    throw InputError("{}; choose with {{path: FILE, x: NAME, y: NAME}}",
                     unknown_name("data set", path, names_));
  }
  const Stored& stored = found->second;
  return naming_errors("data set " + quote(path), [&] {
    if (!stored.problem.empty()) throw InputError("{}", stored.problem);
    const std::size_t length = element_count(stored.shape) * size_of(stored.dtype);
    if (stored.offset < 0) {
      const auto unpack = [&] { return hdf5::read_elements(file_.view(), path, stored.dtype); };
      return take_array({stored.dtype, stored.shape}, isolated(length + file_.size(), unpack));
    }
    const std::size_t offset = std::min(static_cast<std::size_t>(stored.offset), file_.size());
    return take_array({stored.dtype, stored.shape}, file_.part(offset, length));
  });
}

std::optional<Names> Hdf5::read_words(const std::string& path) const {
  const auto found = stored_.find(path.starts_with('/') ? path.substr(1) : path);
  if (found == stored_.end() || !found->second.holds_words) return std::nullopt;
  const Bytes packed = isolated(file_.size(), [&] { return hdf5::read_words(file_.view(), path); });
  Names words = nlohmann::json::from_cbor(packed.view());
  for (std::string& word : words) word = decode_text(word);
  return words;
}

std::string Hdf5::with_elements(const std::map<std::string, std::vector<float>>& elements) const {
  std::string content(file_.view());
  for (const auto& [path, values] : elements) {
    const Array old = read(path);
    const std::int64_t offset = stored_.at(path.starts_with('/') ? path.substr(1) : path).offset;
    if (offset < 0 || old.size() != values.size() ||
        (old.dtype() != DType::f32 && old.dtype() != DType::f64))
      throw InputError("the data set {} is compressed, or holds no 32-bit or 64-bit floats",
                       quote(path));
    const Array fresh = old.dtype() == DType::f32
                            ? Array(old.shape(), values)
                            : Array(old.shape(), std::vector<double>(values.begin(), values.end()));
    content.replace(static_cast<std::size_t>(offset), fresh.bytes().size(), fresh.bytes());
  }
  return content;
}

}  // namespace deepassay
