// What programs for microscopes, slides and maps mean by their TIFF files: which directories are pages, and what the
// samples stand for.
#include "io/codecs/tiff/dialects.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/metadata/metadata.hpp"

namespace pixlane::codecs {
namespace {

template <class T>
T number_in(std::string_view text, T otherwise) {
  std::from_chars(text.begin(), text.end(), otherwise);
  return otherwise;
}

// MetaMorph, tifffile on request, and ImageJ past 4 GiB list only a stack's first page, and the rest just follow it.
void refuse_unlisted_pages(const TiffFile& tiff, const Source& source) {
  const Description description(tiff);
  const bool stack =
      description.imagej_count("images") > 1 || description.says("\"truncated\": true") || tiff.has(metamorph_planes);
  // One page saved from a stack can keep these marks, but has no room for another.
  if (stack && source.size() / 2 >= TIFFScanlineSize64(tiff.get()) * tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH))
    fail_unsupported("a TIFF stack that lists only its first page; save it as BigTIFF");
}

struct Directory {
  explicit Directory(const TiffFile& tiff)
      : offset(TIFFCurrentDirOffset(tiff.get())),
        width(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
        height(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
        kind(tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE)),
        is_tiled(TIFFIsTiled(tiff.get()) != 0) {
    std::uint16_t count = 0;
    std::uint64_t* offsets = nullptr;
    if (TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &offsets) != 0) children.assign(offsets, offsets + count);
  }

  // A thumbnail of a tiled page is in strips, and a slide's label has another shape.
  [[nodiscard]] bool is_level_of(const Directory& page) const {
    const double shrink = 1.0 * std::max(page.width, page.height) / std::max(width, height);
    const auto fits = [&](double side, double page_side) {
      return std::abs(side - page_side / shrink) < 2 + side / 100;
    };
    return (kind & FILETYPE_MASK) == 0 && (is_tiled || !page.is_tiled) && shrink > 1 && fits(width, page.width) &&
           fits(height, page.height);
  }

  std::uint64_t offset;
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t kind;
  bool is_tiled;
  std::vector<std::uint64_t> children;
};

struct Family {
  Directory page;
  std::vector<Directory> others{};
};

// A child that cannot be read is no level, and costs the page nothing.
Levels levels_of(Family family, TiffFile& tiff) {
  constexpr std::size_t most_children = 64;
  const std::span children(family.page.children);
  for (const std::uint64_t child : children.first(std::min(children.size(), most_children))) {
    if (child != 0 && TIFFSetSubDirectory(tiff.get(), child) != 0) family.others.emplace_back(tiff);
    tiff.forget_complaints();
  }
  std::ranges::stable_sort(family.others, std::greater(),
                           [](const Directory& other) { return std::pair(other.width, other.height); });
  Levels levels{family.page.offset};
  for (const Directory& other : family.others) {
    if (other.is_level_of(family.page)) levels.push_back(other.offset);
  }
  return levels;
}

bool names_foreign_axes(const TiffFile& tiff) {
  const Description description(tiff);
  const int page_dimensions = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) > 1 ? 3 : 2;
  return description.says("<OME") || description.says("\"axes\":") || description.dimensions() > page_dimensions + 1 ||
         tiff.has(zeiss_lsm);
}

bool has_foreign_scale(const TiffFile& tiff) {
  const Description description(tiff);
  return description.says("PhysicalSizeX=") || (description.is_aperio() && description.says("MPP")) ||
         tiff.has(zeiss_lsm);
}

}  // namespace

std::string_view Description::imagej_text(std::string_view key) const {
  const std::size_t start = text_.find(fmt::format("\n{}=", key));
  if (start == std::string_view::npos || !is_imagej()) return {};
  const std::string_view rest = text_.substr(start + key.size() + 2);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

double Description::imagej_number(std::string_view key) const { return number_in(imagej_text(key), 0.0); }

int Description::imagej_count(std::string_view key) const { return number_in(imagej_text(key), 1); }

std::ptrdiff_t Description::dimensions() const {
  if (!says("\"shape\": [")) return 0;
  const std::string_view shape = text_.substr(text_.find("\"shape\": ["));
  return std::ranges::count(shape.substr(0, shape.find(']')), ',') + 1;
}

std::vector<Levels> list_pages(TiffFile& tiff, const Source& source, const Notify& notify) {
  // A slide's levels and thumbnail are not marked as such. Only its planes of focus have the first page's size.
  const bool slide = Description(tiff).is_aperio() || tiff.has(hamamatsu_slide);
  const Directory first(tiff);
  std::vector<Family> families;
  std::vector<Family> early_previews;
  std::size_t unread = 0;
  while (true) {
    const Directory directory(tiff);
    const bool preview = (directory.kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0 ||
                         (slide && (directory.width != first.width || directory.height != first.height));
    if (preview && !families.empty()) {
      families.back().others.push_back(directory);
    } else {
      (preview ? early_previews : families).push_back({directory});
    }
    unread += directory.children.size() + (preview ? 1 : 0);
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    tiff.require(TIFFReadDirectory(tiff.get()) != 0);
  }
  if (families.empty()) {
    // A raw file lists only a preview, and keeps the sensor's data in a directory below it.
    if (unread > early_previews.size()) fail_unsupported("camera raw files are not read; develop it to TIFF or JPEG");
    families = std::move(early_previews);
    unread = 0;
  }
  if (families.size() == 1) refuse_unlisted_pages(tiff, source);
  std::vector<Levels> pages;
  pages.reserve(families.size());
  for (Family& family : families) pages.push_back(levels_of(std::move(family), tiff));
  if (unread > 0) {
    notify(fmt::format("its {} thumbnail(s), reduced copies{} or masks are not read{}", unread, slide ? ", labels" : "",
                       pages[0].size() > 1 ? "; --level reads a reduced copy" : ""));
  }
  return pages;
}

void notice_lost_meaning(const TiffFile& tiff, bool in_stack, const Notify& notify) {
  const Description description(tiff);
  if (tiff.has(rational_polynomials)) notify("its georeferencing by a sensor's model (RPC) is dropped");
  if (in_stack && names_foreign_axes(tiff)) notify(lost_axes);
  if (has_foreign_scale(tiff)) notify(lost_scale);
  if (!description.imagej_text("cf").empty() ||
      tiff.text(gdal_metadata).find("role=\"scale\"") != std::string_view::npos)
    notify("the physical scale of its samples is dropped");
  if (description.imagej_number("xorigin") != 0 || description.imagej_number("yorigin") != 0)
    notify("the origin of its physical scale is dropped");
}

}  // namespace pixlane::codecs
