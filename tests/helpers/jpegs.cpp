// JPEGs of every kind, and their pixels, from libjpeg-turbo alone.
#include "tests/helpers/jpegs.hpp"

#include <fmt/ranges.h>

#include <cstdio>
// jpeglib.h needs FILE.
#include <jpeglib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "apps/cli/measure/images.hpp"

namespace pixlane::test {
namespace {

Image picture_for(const JpegRecipe& recipe) {
  using enum JpegRecipe::Content;
  using enum JpegRecipe::Colors;
  const ImageSpec spec{recipe.width, recipe.height,
                       recipe.colors == gray   ? gray8
                       : recipe.colors == cmyk ? rgba8
                                               : rgb8};
  Image picture = apps::noise(spec, recipe.seed);
  const std::span<std::byte> bytes = picture.bytes();
  const std::size_t channels = spec.format.channels();
  if (recipe.content == terrain) {
    const Image land = apps::terrain({spec.width, spec.height, rgb8}, recipe.seed);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = land.bytes()[i / channels * 3 + i % channels % 3];
  }
  const std::size_t flat_bytes = recipe.content == flat        ? bytes.size()
                                 : recipe.content == half_flat ? bytes.size() / 2
                                                               : 0;
  for (std::size_t i = channels; i < flat_bytes; ++i) bytes[i] = bytes[i - channels];
  return picture;
}

void write_orientation(jpeg_compress_struct& jpeg, int orientation) {
  using namespace std::string_literals;
  const std::string exif =
      "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + static_cast<char>(orientation) + std::string(7, '\0');
  jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());
}

// By EXIF's own table of where the stored first row and column lie.
Image turned(const Image& stored, int orientation) {
  const int right = stored.width() - 1;
  const int bottom = stored.height() - 1;
  Image upright(orientation >= 5 ? ImageSpec{stored.height(), stored.width(), stored.format()} : stored.spec());
  for (int y = 0; y <= bottom; ++y) {
    for (int x = 0; x <= right; ++x) {
      const std::array<std::array<int, 2>, 8> places{{{x, y},
                                                      {right - x, y},
                                                      {right - x, bottom - y},
                                                      {x, bottom - y},
                                                      {y, x},
                                                      {bottom - y, x},
                                                      {bottom - y, right - x},
                                                      {y, right - x}}};
      const auto [column, row] = places.at(orientation - 1);
      std::memcpy(upright.view().address(column, row), stored.view().address(x, y), stored.format().channels());
    }
  }
  return upright;
}

}  // namespace

JpegRecipe JpegRecipe::draw(Random& random, int longest) {
  // 4:4:4, 4:2:2, 4:2:0, 4:4:0, 4:1:1 and 4:1:0; then the first two as FFmpeg writes them.
  constexpr std::array<std::array<int, 4>, 9> samplings{{{1, 1, 1, 1},
                                                         {2, 1, 1, 1},
                                                         {2, 2, 1, 1},
                                                         {2, 2, 1, 1},
                                                         {1, 2, 1, 1},
                                                         {4, 1, 1, 1},
                                                         {4, 2, 1, 1},
                                                         {1, 2, 1, 2},
                                                         {2, 2, 1, 2}}};
  const auto side = [&] { return random.between(1, random.one_in(4) ? std::min(longest, 9) : longest); };
  return {.width = side(),
          .height = side(),
          .content = static_cast<Content>(random.between(0, 3)),
          .colors = random.one_in(6)    ? Colors::gray
                    : random.one_in(10) ? Colors::rgb
                                        : Colors::ycbcr,
          .sampling = samplings.at(random.between(0, samplings.size() - 1)),
          .quality = random.one_in(8) ? (random.one_in(2) ? 1 : 100) : random.between(1, 100),
          .is_optimised = random.one_in(2),
          .has_wide_quantisers = random.one_in(8),
          .restart_mcus = random.one_in(2) ? 0 : random.between(1, random.one_in(2) ? 4 : 90),
          .scans = random.one_in(8) ? Scans::one_a_component : Scans::one,
          .orientation = random.one_in(2) ? 1 : random.between(2, 8),
          .seed = static_cast<std::uint64_t>(random.between(1, 1 << 30))};
}

std::string JpegRecipe::text() const {
  return fmt::format("{}x{}, content {}, colours {}, sampling {}, quality {}{}{}, restart {}, scans {}, orientation {}",
                     width, height, static_cast<int>(content), static_cast<int>(colors), fmt::join(sampling, ""),
                     quality, is_optimised ? ", optimised" : "", has_wide_quantisers ? ", wide" : "", restart_mcus,
                     static_cast<int>(scans), orientation);
}

FileBytes JpegRecipe::encode() const {
  const Image picture = picture_for(*this);
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr, int) {};
  jpeg_create_compress(&jpeg);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_width = width;
  jpeg.image_height = height;
  jpeg.input_components = picture.format().channels();
  jpeg.in_color_space = colors == Colors::gray ? JCS_GRAYSCALE : colors == Colors::cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  if (colors == Colors::rgb) jpeg_set_colorspace(&jpeg, JCS_RGB);
  jpeg_set_quality(&jpeg, quality, has_wide_quantisers ? FALSE : TRUE);
  jpeg.optimize_coding = is_optimised && scans != Scans::arithmetic ? TRUE : FALSE;
  jpeg.arith_code = scans == Scans::arithmetic ? TRUE : FALSE;
  jpeg.restart_interval = restart_mcus;
  std::vector<jpeg_scan_info> script;
  for (int c = 0; c < jpeg.num_components; ++c) {
    jpeg.comp_info[c].h_samp_factor = sampling.at(c == 0 ? 0 : 2);
    jpeg.comp_info[c].v_samp_factor = sampling.at(c == 0 ? 1 : 3);
    script.push_back({1, {c}, 0, DCTSIZE2 - 1, 0, 0});
  }
  if (scans == Scans::one_a_component) jpeg.scan_info = script.data(), jpeg.num_scans = jpeg.num_components;
  if (scans == Scans::progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  if (orientation != 1) write_orientation(jpeg, orientation);
  for (int y = 0; y < height; ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(picture.view().address(0, y));
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  FileBytes file(reinterpret_cast<std::byte*>(data), reinterpret_cast<std::byte*>(data) + size);
  std::free(data);
  return file;
}

Image libjpeg_pixels(const FileBytes& file, int orientation, int shrink) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&jpeg, TRUE);
  jpeg.scale_denom = shrink;
  jpeg_start_decompress(&jpeg);
  Image stored({static_cast<int>(jpeg.output_width), static_cast<int>(jpeg.output_height),
                jpeg.output_components == 1 ? gray8 : rgb8});
  for (int y = 0; y < stored.height(); ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(stored.view().address(0, y));
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_destroy_decompress(&jpeg);
  return orientation == 1 ? std::move(stored) : turned(stored, orientation);
}

Rect random_part(Random& random, const ImageSpec& spec) {
  const int x = random.between(0, spec.width - 1);
  const int y = random.between(0, spec.height - 1);
  return {x, y, random.between(1, spec.width - x), random.between(1, spec.height - y)};
}

FileBytes damaged(FileBytes file, Random& random) {
  const auto anywhere = [&] { return random.between(2, static_cast<int>(file.size()) - 1); };
  const int flips = random.between(0, 3);
  for (int i = 0; i < flips; ++i) file[anywhere()] ^= std::byte{1} << random.between(0, 7);
  if (flips > 0) return file;
  file.resize(anywhere());
  if (random.between(0, 1) == 1) file.insert(file.end(), {std::byte{0xFF}, std::byte{0xD9}});
  return file;
}

}  // namespace pixlane::test
