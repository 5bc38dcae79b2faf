// Against tests/oracles/media.zip.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>

#include "core/mapping.hpp"
#include "formats/cifar.hpp"
#include "formats/data_file.hpp"
#include "formats/hdf5.hpp"
#include "formats/image.hpp"
#include "formats/isolation.hpp"
#include "formats/json_file.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/safetensors.hpp"
#include "formats/wav.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

class Media : public testing::Test {
 protected:
  std::string file(const std::string& name) const { return content_of(folder_ / name); }
  Array expected(const std::string& name) const {
    return read_arrays(folder_ / "expected.npz").at(name);
  }

 private:
  Scratch scratch_;
  Path folder_ = unpack_media(scratch_);
};

std::vector<float> counting() {
  std::vector<float> values(24);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  return values;
}

bool lies_within(const Array& array, const Bytes& file) {
  const char* start = array.bytes().data();
  return start >= file.view().data() && start < file.view().data() + file.size();
}

TEST_F(Media, ImagesHavePillowsPixels) {
  for (const std::string name :
       {"RGB.png", "L.png", "RGBA.png", "LA.png", "P.png", "1.png", "RGB.jpg", "L.jpg",
        "progressive.jpg", "16.png", "16.tif", "RGB.bmp", "P.bmp", "P.gif", "RGB.webp", "RGB.tif",
        "P.tif", "RGB.ppm"}) {
    const Array image = parse_image(file(name));
    EXPECT_EQ(image.to_floats(), expected(name).to_floats()) << name;
    EXPECT_EQ(image.shape()[1], 12) << name;
  }
}

TEST_F(Media, ClipsHaveTheirSamples) {
  for (const std::string name : {"16.wav", "8.wav", "24_stereo.wav"}) {
    const Clip clip = parse_wav(file(name));
    EXPECT_EQ(clip.sample_rate, 8000);
    EXPECT_LT(error_between(Array({std::ssize(clip.samples)}, clip.samples), expected(name)), 1e-6)
        << name;
  }
}

TEST_F(Media, TruncatedFilesAreRefusedNotCompleted) {
  const auto cut = [&](const std::string& name) {
    return file(name).substr(0, file(name).size() - 30);
  };
  EXPECT_THAT(input_error([&] { parse_image(cut("RGB.png")); }), HasSubstr("truncated"));
  EXPECT_THAT(input_error([&] { parse_image(cut("RGB.jpg")); }), HasSubstr("Premature end"));
  EXPECT_THAT(input_error([&] { parse_wav(cut("16.wav")); }), HasSubstr("truncated"));
  EXPECT_THAT(input_error([&] { Hdf5(cut("arrays.h5")); }), HasSubstr("damaged"));
}

TEST_F(Media, AJpegsSizeIsCheckedAgainstItsFile) {
  std::string jpeg = file("RGB.jpg");
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "#(#(");  // 9,000 rows and columns.
  EXPECT_THAT(input_error([&] { parse_image(jpeg); }), HasSubstr("truncated or damaged"));
}

TEST_F(Media, Hdf5ArraysOfAnyStorageAreRead) {
  const Bytes content = file("arrays.h5");
  const Hdf5 arrays(content);
  for (const std::string name : {"plain", "/group/big_endian", "half", "packed"}) {
    EXPECT_EQ(arrays.read(name).to_floats(), counting()) << name;
    EXPECT_THAT(arrays.read(name).shape(), ElementsAre(4, 2, 3));
  }
  EXPECT_EQ(arrays.read("flags").to_floats()[1], 1);
  EXPECT_TRUE(lies_within(arrays.read("plain"), content));
}

TEST_F(Media, Hdf5NeverLeavesItsFile) {
  const Hdf5 arrays(file("arrays.h5"));
  const auto refusal = [&](const char* name) { return input_error([&] { arrays.read(name); }); };
  EXPECT_THAT(refusal("outside"), HasSubstr("other files"));
  EXPECT_THAT(refusal("link"), HasSubstr("unknown data set 'link'"));
  EXPECT_THAT(refusal("lzf"), HasSubstr("plug-in"));
  EXPECT_THAT(refusal("unwritten"), HasSubstr("more than the file holds"));
  EXPECT_THAT(refusal("words"), HasSubstr("real numbers"));
}

TEST_F(Media, Zip64IsRead) {
  ASSERT_THAT(file("zip64.npz"), HasSubstr("PK\x06\x06"));
  EXPECT_EQ(Npz(file("zip64.npz")).read("counting").to_floats(), counting());
}

TEST_F(Media, AStoredMemberIsNotCopied) {
  const Bytes content = file("expected.npz");
  EXPECT_TRUE(lies_within(Npz(content).read("pixels"), content));
}

TEST(Isolation, ACrashOrARefusalComesBack) {
  EXPECT_EQ(run_isolated([] { return std::string(200'000, 'x'); }, 0).value_or(Bytes()).size(),
            200'000U);
  EXPECT_FALSE(run_isolated([]() -> std::string { std::abort(); }, 0));
  EXPECT_EQ(input_error([] { run_isolated([]() -> std::string { throw InputError("no"); }, 0); }),
            "no");
}

TEST(Mapping, ALargeArrayStaysInItsFileAndAChangeIsNoticed) {
  const Scratch folder;
  std::vector<float> values(least_mapped_bytes / sizeof(float), 1);
  values.back() = 7;
  const Path path = folder.write("large.npy", to_npy(Array({std::ssize(values)}, values)));
  const Array array = read_array(path);
  EXPECT_EQ(array.to_floats().back(), 7);
  EXPECT_NO_THROW(require_mapped_files_unchanged());
  std::ofstream(path, std::ios::app) << "more";
  EXPECT_THROW(require_mapped_files_unchanged(), RunError);
}

TEST(Mapping, ALargeUnalignedArrayIsReadInPlace) {
  const Bytes bytes = std::string(least_mapped_bytes + 1, '\x41');
  const Array array = Array::from_bytes(DType::f32, {least_mapped_bytes / 4}, bytes.part(1));
  EXPECT_TRUE(lies_within(array, bytes));
  EXPECT_FLOAT_EQ(array.to_floats().back(), 12.078431F);
}

TEST(Cifar, PlanesBecomePixels) {
  const std::string planes = std::string(1024, 1) + std::string(1024, 2) + std::string(1024, 3);
  const std::vector<Bytes> batches{"\x09" + planes, "\x13\x63" + planes};
  const LabelledImages all = parse_cifar(batches);
  EXPECT_THAT(all.labels.to_floats(), ElementsAre(9, 99));
  EXPECT_THAT(all.images.shape(), ElementsAre(2, 32, 32, 3));
  EXPECT_EQ(all.images.bytes().substr(3069, 6), "\1\2\3\1\2\3");
  EXPECT_FALSE(is_cifar("\x0A" + planes));
}

TEST(Safetensors, TheLayoutIsThePublishedOne) {
  const std::string header =
      R"({"__metadata__":{"a":"b"},"w":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}})";
  const std::string file =
      std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header;
  EXPECT_THAT(parse_safetensors(file + "\x80\x3F\x20\xC0").at("w").to_floats(),
              ElementsAre(1, -2.5));
  EXPECT_THAT(input_error([&] { parse_safetensors(file + "\x80"); }), HasSubstr("truncated"));
}

RC_GTEST_PROP(Safetensors, ReadsWhatItWrites,
              (const std::vector<std::int16_t>& values, const std::vector<std::uint8_t>& bytes)) {
  const std::map<std::string, Array> arrays{{"a/b", Array({std::ssize(bytes), 1}, bytes)},
                                            {"c", Array({std::ssize(values)}, values)}};
  for (const auto& [name, array] : parse_safetensors(to_safetensors(arrays))) {
    RC_ASSERT(array.shape() == arrays.at(name).shape());
    RC_ASSERT(array.to_floats() == arrays.at(name).to_floats());
  }
}

TEST(JsonFile, TakesPythonsNumbersAndLimitsDepth) {
  EXPECT_EQ(parse_json(R"({"NaN": [NaN, -Infinity, "\"Infinity"]})").dump(),
            R"({"NaN":["nan","-inf","\"Infinity"]})");
  EXPECT_THAT(input_error([] { parse_json(std::string(1'000'000, '[')); }),
              HasSubstr("100 levels"));
}

}  // namespace
}  // namespace deepassay
