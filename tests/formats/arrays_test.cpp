#include <rapidcheck.h>

#include <numeric>

#include "core/random.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

using namespace std::string_literals;

Path saved_by_numpy(const std::string& name) {
  return source_folder() / "tests/oracles/arrays" / name;
}

void expect_counting(const Array& array) {
  std::vector<float> counting(24);
  std::iota(counting.begin(), counting.end(), 0.0F);
  EXPECT_EQ(array.shape(), (Shape{2, 3, 4}));
  EXPECT_EQ(array.to_floats(), counting);
}

/// Two rows of the 16-bit numbers 1 and 258.
std::string idx_file() { return "\0\0\x0B\2\0\0\0\2\0\0\0\1\0\1\1\2"s; }

/// "1,2\n3,4\n", gzipped.
std::string gzipped_csv() {
  return "\x1f\x8b\x08\0\0\0\0\0\0\x03\x33\xd4\x31\xe2\x32\xd6\x31\xe1\x02\0\x47\x93\x6c\xaf\x08\0\0\0"s;
}

}  // namespace

TEST(Npy, ReadsEveryTypeAndOrderThatNumPyWrites) {
  const Npz archive(content_of(saved_by_numpy("counting.npz")));
  EXPECT_EQ(archive.names().size(), 15U);
  for (const std::string& name : archive.names()) {
    SCOPED_TRACE(name);
    expect_counting(archive.read(name));
  }
  expect_counting(read_array(saved_by_numpy("version_2.npy")));
}

TEST(Npy, ReadsFlagsAndHalvesAndRefusesTheRest) {
  const Npz archive(content_of(saved_by_numpy("unusual.npz")));
  EXPECT_THAT(archive.read("flags").to_floats(), ElementsAre(1, 0));
  EXPECT_THAT(archive.read("halves").to_floats(), ElementsAre(-1.5, 0x1p-24F, 65504));
  EXPECT_THAT(input_error([&] { archive.read("objects"); }), HasSubstr("pickled"));
  EXPECT_THAT(input_error([&] { archive.read("words"); }), HasSubstr("not a real number type"));
  EXPECT_THAT(input_error([&] { archive.read("records"); }), HasSubstr("records"));
  EXPECT_THAT(input_error([&] { archive.read("x"); }),
              HasSubstr("no array 'x', only flags, halves"));
}

TEST(Npy, ReadsBackWhatWeWrite) {
  EXPECT_TRUE(rc::check([](const std::vector<std::int16_t>& values) {
    const Array array({std::ssize(values)}, values);
    RC_ASSERT(Npz(to_npz({{"a", array}})).read("a").to_floats() == array.to_floats());
  }));
}

TEST(Npy, ChecksAHugeShapeAgainstTheFile) {
  std::string file = to_npy(Array({1, 1}, std::vector<float>{0}));
  const std::string huge = "(4294967296, 65536     ), }";
  file.replace(file.find("(1, 1)"), huge.size(), huge);
  EXPECT_THAT(input_error([&] { parse_npy(file); }), HasSubstr("truncated"));
}

TEST(DataFile, TellsFormatsByContent) {
  const Scratch folder;
  EXPECT_THAT(read_array(folder.write("a.npy", idx_file())).to_floats(), ElementsAre(1, 258));
  EXPECT_EQ(read_array(folder.write("joined", gzipped_csv() + gzipped_csv())).shape(),
            (Shape{4, 2}));
  EXPECT_THAT(read_array(folder.write("b.npz", gzipped_csv())).to_floats(),
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(input_error([&] { read_array(folder.write("c", "\x80\x04\0\0\0"s)); }),
              HasSubstr("Python pickle"));
}

TEST(DataFile, EveryTruncationIsRefusedByName) {
  const Scratch folder;
  const Array array({2, 2}, std::vector<float>{1, 2, 3, 4});
  for (const std::string& whole :
       {idx_file(), gzipped_csv(), to_npy(array), to_npz({{"x", array}})}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      const Path cut = folder.write("cut", whole.substr(0, length));
      EXPECT_THAT(input_error([&] { read_array(cut); }), HasSubstr(cut.string())) << length;
    }
  }
}

TEST(DataFile, DamageToAnArchiveIsRefusedOrHarmless) {
  const Scratch folder;
  const Array array({2, 2}, std::vector<float>{1, 2, 3, 4});
  for (const std::string& whole : {gzipped_csv(), to_npz({{"x", array}})}) {
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string damaged = whole;
      damaged[at] = static_cast<char>(~damaged[at]);
      input_error([&] {
        EXPECT_EQ(read_array(folder.write("file", damaged)).to_floats(), array.to_floats()) << at;
      });
    }
  }
}

}  // namespace deepassay
