// Reading files: what is the same for every format.
#include "io/reading/reader.hpp"

#include "io/formats.hpp"
#include "io/metadata/metadata.hpp"
#include "io/orientation.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::codecs {
namespace {

void check_shrink(int shrink) {
  if (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8)
    throw FileError(fmt::format("shrink is {}; give 1, 2, 4 or 8", shrink));
}

void check_options(const ReadOptions& options) {
  check_shrink(options.shrink);
  if (options.type.value_or(SampleType::i32) != SampleType::i32)
    throw FileError(
        fmt::format("type is {}; only i32 can be asked for, and convert makes any other", to_string(*options.type)));
  if (options.bands.size() > max_channels)
    throw FileError(
        fmt::format("{} bands are asked for, and an image has at most {}", options.bands.size(), max_channels));
  if (options.threads < 0) throw FileError("threads are counted from 0");
}

bool is_inside(const Rect& part, const ImageSpec& spec) {
  return !part.empty() && part.x >= 0 && part.y >= 0 && part.x <= spec.width - part.width &&
         part.y <= spec.height - part.height;
}

// Whether a decoder can write there by itself.
bool takes_rows(const ImageView& to, const ImageSpec& spec) {
  return !to.empty() && to.writable() && to.spec() == spec && to.location().memory != Memory::device &&
         to.has_plain_rows() && is_unpadded(to);
}

void refuse_many_bands(const Header& header) {
  if (header.bands > 0)
    throw FileError(fmt::format("it has {} bands, and an image has at most {}; choose some with --bands", header.bands,
                                max_channels));
}

}  // namespace

void Reader::open() {
  codec_ = &codec_to_read(source_);
  check_options(options_);
  source_.load();
  notify_ = [this](const std::string& message) { notice(message); };
  decoder_ = codec_->decoder({source_, options_, notify_});
}

void Reader::notice(const std::string& message) {
  const std::scoped_lock lock(noticing_);
  if (options_.notice && noticed_.insert(message).second)
    options_.notice(core::printable(fmt::format("'{}': {}", name_, message)));
}

StoredPage Reader::page(int index) {
  if (index < 0 || index >= decoder_->pages())
    throw FileError(fmt::format("it has {} page(s), counted from 0, so there is no page {}", decoder_->pages(), index));
  return {*decoder_, index, options_, notify_, narrowed_[index]};
}

ImageSpec Reader::upright_spec(const StoredPage& page, int shrink) const {
  return upright({shrunk(page.header().spec, shrink), {}, orientation_of(page)}).spec;
}

Rect Reader::region_in(const ImageSpec& upright) const {
  const Rect region = options_.region.value_or(whole(upright));
  if (is_inside(region, upright)) return region;
  throw FileError(fmt::format("the region of {}x{} at ({}, {}) is not inside its {}x{} pixels", region.width,
                              region.height, region.x, region.y, upright.width, upright.height));
}

Rect Reader::stored_rect(const StoredPage& page, const Rect& part) const {
  const ImageSpec all = upright_spec(page, 1);
  const Rect region = region_in(all);
  return stored_part({region.x + part.x, region.y + part.y, part.width, part.height}, all, orientation_of(page));
}

bool Reader::gives_parts(const StoredPage& page) const {
  return page.header().access != Access::whole && options_.shrink == 1;
}

PageInfo Reader::info(StoredPage& page) {
  if (page.header().wide_integers) {
    check_claim(page, page.header().access != Access::whole);
    page.settle_type();
  }
  PageInfo result = page.header();
  result.spec = shrunk(result.spec, options_.shrink);
  result.metadata = valid_for(std::move(result.metadata), result.spec.format);
  if (options_.shrink > 1)
    result.metadata = rescaled(std::move(result.metadata), 1.0 / options_.shrink, 1.0 / options_.shrink);
  if (options_.orient) result = upright(std::move(result));
  if (!options_.region) return result;
  const Rect region = region_in(result.spec);
  result.spec = {region.width, region.height, result.spec.format};
  result.metadata = moved(std::move(result.metadata), {1, 0, -1.0 * region.x, 0, 1, -1.0 * region.y, 0, 0, 1});
  return result;
}

SourceInfo Reader::source_info(StoredPage& page) {
  const Header& header = page.header();
  refuse_many_bands(header);
  check_claim(page, options_.region && gives_parts(page));
  const bool is_as_coded = options_.shrink == 1 && !options_.region;
  return {info(page).spec, is_as_coded ? header.coding : Coding::other, source_.size(), orientation_of(page),
          header.lists_others};
}

void Reader::check_claim(const StoredPage& page, bool in_parts) const {
  const Header& header = page.header();
  require_pixels(header.spec,
                 options_.max_pixels.value_or(in_parts ? default_max_streamed_pixels : default_max_pixels));
  if (!options_.max_pixels)
    require_plausible(std::max<std::uint64_t>(header.spec.bytes() * std::max(header.bands, 1), header.working_bytes),
                      source_.size());
}

void Reader::check_limits(const StoredPage& page) const {
  const bool shrinks_itself = page.header().coding != Coding::other;
  const ImageSpec all = upright_spec(page, options_.shrink);
  const Rect region = region_in(all);
  check_limits(page, options_.shrink == 1 || shrinks_itself ? region : whole(page.header().spec));
}

void Reader::check_convertible(const StoredPage& page) const {
  if (!gives_parts(page)) return check_limits(page);
  check_claim(page, true);
  require_memory(page.header().working_bytes, page.header().spec.name());
}

void Reader::check_limits(const StoredPage& page, const Rect& stored) const {
  const Header& header = page.header();
  refuse_many_bands(header);
  const ImageSpec part{stored.width, stored.height, header.spec.format};
  const bool is_part = part.bytes() < header.spec.bytes();
  check_claim(page, is_part && header.access == Access::any_rectangle);
  require_pixels(part, options_.max_pixels);
  const std::uint64_t second_image = is_part && header.access == Access::whole ? header.spec.bytes()
                                     : orientation_of(page) != 1               ? part.bytes()
                                                                               : 0;
  require_memory(part.bytes() + std::max(header.working_bytes, second_image), header.spec.name());
}

void Reader::read_upright(StoredPage& page, const Rect& stored, const ImageView& to) const {
  const Image turned = orientation_of(page) != 1 ? Image({stored.width, stored.height, to.format()}) : Image();
  page.read(stored, turned.empty() ? to : turned.view());
  page.finish();
  if (!turned.empty()) copy_upright(turned, orientation_of(page), to);
}

Image Reader::read_averaged(StoredPage& page) {
  const Image all(upright_spec(page, 1));
  read_upright(page, whole(page.header().spec), all);
  const ImageSpec small = shrunk(all.spec(), options_.shrink);
  const Filter filter = small.format.type == SampleType::i32 ? Filter::nearest : Filter::area;
  Pipeline pipeline = resize({.width = small.width, .height = small.height, .filter = filter}) | crop(region_in(small));
  if (small.format.type == SampleType::f16) pipeline = convert(SampleType::f32) | pipeline | convert(SampleType::f16);
  return Engine({.backend = Backend::cpu, .threads = 1}).run(pipeline, all);
}

Image Reader::read(StoredPage& page) {
  check_limits(page);
  const ImageSpec spec = info(page).spec;
  if (options_.shrink > 1 && page.header().coding == Coding::other) return read_averaged(page);
  Image result(spec);
  read(page, whole(spec), 1, result);
  return result;
}

std::vector<Image> Reader::read_bands(StoredPage& page) {
  const Header& header = page.header();
  if (header.bands == 0) throw FileError("it has no more bands than an image holds, so read gives them all");
  if (options_.shrink > 1) throw FileError("many bands are not shrunk on reading; choose some, or a level");
  check_claim(page, options_.region.has_value());
  const ImageSpec spec = info(page).spec;
  require_memory(spec.bytes() * (header.bands + 1) + header.working_bytes, header.spec.name());
  const Rect stored = stored_rect(page, whole(spec));
  std::vector<Image> bands;
  while (std::ssize(bands) < header.bands) bands.emplace_back(ImageSpec{stored.width, stored.height, spec.format});
  page.each_band(stored, [&](int band, int top, const ImageView& rows) {
    copy(rows, bands[band].view().region({0, top - stored.y, rows.width(), rows.height()}));
  });
  for (Image& band : std::span(bands).first(orientation_of(page) != 1 ? bands.size() : 0)) {
    Image turned(spec);
    copy_upright(band, orientation_of(page), turned);
    band = std::move(turned);
  }
  return bands;
}

void Reader::read(StoredPage& page, const Rect& part, int shrink, const ImageView& to) {
  check_shrink(shrink);
  const bool is_jpeg = page.header().coding != Coding::other;
  if (shrink > 1 && (!is_jpeg || options_.shrink > 1 || options_.region))
    throw FileError("only a whole JPEG can be decoded at a smaller size, and only by one factor");
  const ImageSpec spec = shrunk(info(page).spec, shrink);
  if (!is_inside(part, spec) || !takes_rows(to, {part.width, part.height, spec.format}) ||
      (options_.shrink > 1 && !is_jpeg)) {
    if (shrink > 1)
      throw FileError(fmt::format("the part must lie inside {}, and go to host rows of its size", spec.name()));
    return copy(read(page).view().region(part), to);
  }
  check_limits(page, part);
  if (!is_jpeg) return read_upright(page, stored_rect(page, part), to);
  const Rect region = region_in(upright_spec(page, shrink * options_.shrink));
  decoder_->decode_part(
      {{region.x + part.x, region.y + part.y, part.width, part.height}, shrink * options_.shrink, orientation_of(page)},
      to);
}

}  // namespace pixlane::codecs
