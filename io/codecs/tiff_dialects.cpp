// What programs for microscopes, slides and maps mean by their TIFF files: which directories are pages, and what the
// samples stand for.
#include <algorithm>
#include <charconv>

#include "io/codecs/tiff.hpp"

namespace pixlane::codecs {
namespace {

enum Tag : std::uint16_t {
  metamorph_planes = 33629,
  model_pixel_scale = 33550,
  model_tie_points = 33922,
  model_transformation = 34264,
  geo_keys = 34735,
  zeiss_lsm = 34412,
  gdal_metadata = 42112,
  gdal_no_data = 42113,
  rational_polynomials = 50844,
  hamamatsu_slide = 65420,
};

class Description {
 public:
  explicit Description(const TiffFile& tiff) : text_(tiff.text(TIFFTAG_IMAGEDESCRIPTION)) {}

  [[nodiscard]] bool says(std::string_view words) const { return text_.find(words) != std::string_view::npos; }
  [[nodiscard]] bool is_aperio() const { return text_.starts_with("Aperio"); }
  [[nodiscard]] bool imagej_has(std::string_view key) const {
    return says("ImageJ=") && says(fmt::format("\n{}=", key));
  }

  /// One of ImageJ's counts, such as `slices`; 1 if it is not given.
  [[nodiscard]] int imagej_count(std::string_view key) const {
    int count = 1;
    if (!imagej_has(key)) return count;
    const std::string_view value = text_.substr(text_.find(fmt::format("\n{}=", key)) + key.size() + 2);
    std::from_chars(value.begin(), value.end(), count);
    return count;
  }

  /// How many dimensions tifffile says that the whole array has; 0 if it says nothing.
  [[nodiscard]] std::ptrdiff_t dimensions() const {
    if (!says("\"shape\": [")) return 0;
    const std::string_view shape = text_.substr(text_.find("\"shape\": ["));
    return std::ranges::count(shape.substr(0, shape.find(']')), ',') + 1;
  }

 private:
  std::string_view text_;
};

// MetaMorph, tifffile on request, and ImageJ past 4 GiB list only a stack's first page, and the rest just follow it.
void refuse_unlisted_pages(const TiffFile& tiff, const Source& source) {
  const Description description(tiff);
  const bool stack =
      description.imagej_count("images") > 1 || description.says("\"truncated\": true") || tiff.has(metamorph_planes);
  // One page saved from a stack can keep these marks, but has no room for another.
  if (stack && source.size() / 2 >= TIFFScanlineSize64(tiff.get()) * tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH))
    fail_unsupported("a TIFF stack that lists only its first page; save it as BigTIFF");
}

std::pair<std::uint32_t, std::uint32_t> size_of_page(const TiffFile& tiff) {
  return {tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)};
}

bool names_stack_axes(const TiffFile& tiff) {
  const Description description(tiff);
  const int page_dimensions = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) > 1 ? 3 : 2;
  return description.imagej_count("channels") > 1 || description.imagej_count("slices") > 1 ||
         description.imagej_count("frames") > 1 || description.says("<OME") || description.says("\"axes\":") ||
         description.dimensions() > page_dimensions + 1 || tiff.has(zeiss_lsm);
}

bool has_scale(const TiffFile& tiff) {
  const Description description(tiff);
  return description.imagej_has("unit") || description.imagej_has("spacing") || description.imagej_has("cf") ||
         description.says("PhysicalSizeX=") || (description.is_aperio() && description.says("MPP")) ||
         tiff.has(zeiss_lsm) || tiff.text(gdal_metadata).find("role=\"scale\"") != std::string_view::npos;
}

}  // namespace

std::vector<std::uint64_t> list_pages(TiffFile& tiff, const Source& source, const Notify& notify) {
  // A slide's levels and thumbnail are not marked as such. Only its planes of focus have the first page's size.
  const bool slide = Description(tiff).is_aperio() || tiff.has(hamamatsu_slide);
  const auto first_size = size_of_page(tiff);
  std::vector<std::uint64_t> pages;
  std::vector<std::uint64_t> previews;
  std::size_t children = 0;
  while (true) {
    const bool preview =
        (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0 ||
        (slide && size_of_page(tiff) != first_size);
    (preview ? previews : pages).push_back(TIFFCurrentDirOffset(tiff.get()));
    std::uint16_t count = 0;
    std::uint64_t* offsets = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &offsets);
    children += count;
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    tiff.require(TIFFReadDirectory(tiff.get()) != 0);
  }
  // A raw file lists only a preview, and keeps the sensor's data in a directory below it.
  if (pages.empty() && children > 0) fail_unsupported("camera raw files are not read; develop it to TIFF or JPEG");
  if (pages.empty()) pages.swap(previews);
  if (const std::size_t unread = previews.size() + children; unread > 0)
    notify(fmt::format("its {} thumbnail(s), reduced copies{} or masks are not read", unread, slide ? ", labels" : ""));
  if (pages.size() == 1) refuse_unlisted_pages(tiff, source);
  return pages;
}

void notice_lost_meaning(const TiffFile& tiff, bool in_stack, const Notify& notify) {
  constexpr std::array placing{model_pixel_scale, model_tie_points, model_transformation, geo_keys,
                               rational_polynomials};
  if (std::ranges::any_of(placing, [&](Tag tag) { return tiff.has(tag); })) notify("its georeferencing is dropped");
  if (const std::optional<double> value = no_data_value(tiff))
    notify(fmt::format("its no-data value, {}, is dropped, and counts as an ordinary sample", *value));
  if (in_stack && names_stack_axes(tiff)) notify("its stack's axes are dropped, which leaves a plain list of pages");
  if (has_scale(tiff)) notify("its physical scale is dropped");
}

std::optional<StackLengths> imagej_lengths(const TiffFile& tiff) {
  const Description description(tiff);
  if (!description.says("ImageJ=")) return std::nullopt;
  const StackLengths lengths{description.imagej_count("channels"), description.imagej_count("slices"),
                             description.imagej_count("frames")};
  // ImageJ takes a plain stack's images as slices.
  return lengths == StackLengths{1, 1, 1} ? StackLengths{1, description.imagej_count("images"), 1} : lengths;
}

std::optional<double> no_data_value(const TiffFile& tiff) {
  const std::string_view text = tiff.text(gdal_no_data);
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ec == std::errc{} ? std::optional(value) : std::nullopt;
}

}  // namespace pixlane::codecs
