#include "formats/hdf5_library.hpp"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <array>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/bytes.hpp"
#include "formats/raw_array.hpp"

namespace deepassay::hdf5 {
namespace {

using Tree = nlohmann::json;

/// This limit bounds the time and memory that listing a damaged file can take.
constexpr std::size_t max_objects = 200'000;

template <class Status>
Status checked(Status status) {
  if (status < 0) throw InputError("the HDF5 file is truncated or damaged; save or copy it again");
  return status;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

hid_t open_image(std::string_view file) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  return H5LTopen_file_image(const_cast<char*>(file.data()), file.size(),
                             H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE);
}

hid_t native_type(DType dtype) {
  return std::array{H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT16, H5T_NATIVE_INT16,
                    H5T_NATIVE_UINT32, H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64,
                    H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE}
      .at(static_cast<std::size_t>(dtype));
}

/// h5py has no such type, so Keras stores it as two opaque bytes.
bool is_bfloat16(hid_t type) { return H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == 2; }

DType element_type(hid_t type) {
  if (is_bfloat16(type)) return DType::f32;
  const H5T_class_t kind = H5Tget_class(type);
  const std::size_t size = H5Tget_size(type);
  if (kind == H5T_ENUM) return element_type(*Handle(H5Tget_super(type)));  // h5py's booleans.
  if (kind == H5T_FLOAT) return size > 4 ? DType::f64 : DType::f32;
  const std::optional<DType> dtype =
      dtype_from_code(fmt::format("{}{}", H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size));
  if (kind == H5T_INTEGER && dtype) return *dtype;
  throw InputError("it does not hold real numbers; save integers or floats");
}

void check_storage(hid_t creation) {
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    throw InputError(
        "its values lie in other files, which are never opened; save them in this one");
  if (H5Pall_filters_avail(creation) <= 0)
    throw InputError("it is packed with a plug-in such as LZF or Blosc; save it with gzip or none");
}

Tree describe_array(hid_t set, std::size_t file_size) {
  const Handle type(H5Dget_type(set));
  const Handle space(H5Dget_space(set));
  const Handle creation(H5Dget_create_plist(set));
  check_storage(*creation);
  const DType dtype = element_type(*type);
  std::vector<hsize_t> lengths(checked(H5Sget_simple_extent_ndims(*space)));
  checked(H5Sget_simple_extent_dims(*space, lengths.data(), nullptr));
  const Shape shape(lengths.begin(), lengths.end());
  auto bytes = static_cast<double>(size_of(dtype));
  for (const hsize_t length : lengths) bytes *= std::max(1.0, static_cast<double>(length));
  const bool packed = H5Pget_nfilters(*creation) > 0;
  if (bytes > 1e18 || !can_unpack_to(file_size, static_cast<std::size_t>(bytes)) ||
      (!packed && bytes > 2 * static_cast<double>(file_size))) {
    throw InputError("its shape {} is more than the file holds; save or copy it again",
                     to_text(shape));
  }
  Tree entry{{"type", dtype}, {"shape", shape}};
  const haddr_t offset = H5Dget_offset(set);
  if (offset != HADDR_UNDEF && offset <= file_size && H5Tequal(*type, native_type(dtype)) > 0) {
    entry["offset"] = offset;
  } else if (bytes > max_data_bytes) {
    throw InputError("it unpacks to more than the limit of {}; save it without chunks",
                     format_bytes(max_data_bytes));
  }
  return entry;
}

/// `read` fills a buffer with the elements of an attribute or a data set of this type and space.
template <class Read>
Names read_strings(hid_t type, hid_t space, std::size_t most_bytes, const Read& read) {
  const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  const std::size_t width = H5Tget_size(type);
  if (H5Tget_class(type) != H5T_STRING || count == 0 || width == 0) return {};
  checked(count <= most_bytes / width ? 0 : -1);
  Names texts;
  if (checked(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    checked(read(static_cast<void*>(pointers.data())));
    for (char* text : pointers) {
      texts.emplace_back(text == nullptr ? "" : text);
      H5free_memory(text);
    }
    return texts;
  }
  std::string cells(count * width, '\0');
  checked(read(cells.data()));
  for (std::size_t index = 0; index < count; ++index) {
    const std::string cell = cells.substr(index * width, width);
    texts.push_back(cell.substr(0, cell.find('\0')));
  }
  return texts;
}

Names read_texts(hid_t attribute, std::size_t file_size) {
  const Handle type(H5Aget_type(attribute));
  return read_strings(*type, *Handle(H5Aget_space(attribute)), file_size,
                      [&](void* buffer) { return H5Aread(attribute, *type, buffer); });
}

Tree describe_group(hid_t group, std::size_t attributes, std::size_t file_size) {
  Tree entry = Tree::object();
  for (std::size_t index = 0; index < attributes; ++index) {
    const Handle attribute(
        H5Aopen_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, index, H5P_DEFAULT, H5P_DEFAULT));
    std::array<char, 256> name{};
    checked(H5Aget_name(*attribute, name.size(), name.data()));
    entry[name.data()] = read_texts(*attribute, file_size);
  }
  return entry;
}

struct Found {
  std::string path;
  H5O_info2_t info;
};

/// The library visits each object once, by hard links alone.
std::vector<Found> find_objects(hid_t root) {
  std::vector<Found> objects;
  const auto collect = [](hid_t, const char* path, const H5O_info2_t* info, void* list) {
    auto& found = *static_cast<std::vector<Found>*>(list);
    found.push_back({path, *info});
    return found.size() > max_objects ? 1 : 0;
  };
  if (checked(H5Ovisit3(root, H5_INDEX_NAME, H5_ITER_INC, collect, &objects,
                        H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS)) > 0) {
    throw InputError("it has more than the limit of {} groups and data sets", max_objects);
  }
  return objects;
}

}  // namespace

std::string list_content(std::string_view file) {
  const Handle root(open_image(file));
  Tree content{{"groups", Tree::object()}, {"arrays", Tree::object()}};
  for (const auto& [path, info] : find_objects(*root)) {
    const Handle object(H5Oopen_by_token(*root, info.token));
    if (info.type == H5O_TYPE_GROUP) {
      content["groups"][path == "." ? "" : path] =
          describe_group(*object, info.num_attrs, file.size());
    } else if (info.type == H5O_TYPE_DATASET) {
      try {
        content["arrays"][path] = describe_array(*object, file.size());
      } catch (const InputError& error) {
        content["arrays"][path] = {
            {"problem", error.what()},
            {"words", H5Tget_class(*Handle(H5Dget_type(*object))) == H5T_STRING}};
      }
    }
  }
  std::string packed;
  Tree::to_cbor(content, packed);
  return packed;
}

std::string read_elements(std::string_view file, const std::string& path, DType dtype) {
  const Handle root(open_image(file));
  const Handle set(H5Dopen2(*root, path.c_str(), H5P_DEFAULT));
  const hssize_t count = checked(H5Sget_simple_extent_npoints(*Handle(H5Dget_space(*set))));
  std::string elements(static_cast<std::size_t>(count) * size_of(dtype), '\0');
  const Handle type(H5Dget_type(*set));
  const bool is_narrow = is_bfloat16(*type);
  if (is_narrow) elements.resize(static_cast<std::size_t>(count) * 2);
  checked(H5Dread(*set, is_narrow ? *type : native_type(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                  elements.data()));
  if (!is_narrow) return elements;
  const RawArray narrow{.dtype = DType::u16, .shape = {count}, .narrow = RawArray::Narrow::brain};
  return std::string(take_array(narrow, std::move(elements)).bytes());
}

std::string read_words(std::string_view file, const std::string& path) {
  const Handle root(open_image(file));
  const Handle set(H5Dopen2(*root, path.c_str(), H5P_DEFAULT));
  check_storage(*Handle(H5Dget_create_plist(*set)));
  const Handle type(H5Dget_type(*set));
  const Names words = read_strings(
      *type, *Handle(H5Dget_space(*set)), max_data_bytes,
      [&](void* buffer) { return H5Dread(*set, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer); });
  std::string packed;
  Tree::to_cbor(words, packed);
  return packed;
}

}  // namespace deepassay::hdf5
