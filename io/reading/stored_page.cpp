// Any rectangle of a page as it is stored.
#include "io/reading/stored_page.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/codecs/samples.hpp"
#include "io/metadata/metadata.hpp"
#include "io/parallel.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

ImageView rows_of(const ImageView& image, int top, int count) { return image.region({0, top, image.width(), count}); }

}  // namespace

ImageSpec shrunk(const ImageSpec& spec, int shrink) {
  return {core::divide_up(spec.width, shrink), core::divide_up(spec.height, shrink), spec.format};
}

StoredPage::StoredPage(Decoder& decoder, int page, const ReadOptions& options, const Notify& notify,
                       std::optional<SampleType>& narrowed)
    : decoder_(decoder),
      page_(page),
      options_(options),
      notify_(notify),
      narrowed_(narrowed),
      decoded_(decoder.select(page)) {
  require_level(options.level, decoded_.levels);
  decoded_.metadata = valid_for(std::move(decoded_.metadata), decoded_.spec.format);
  header_ = decoded_;
  converts_colors_ = options.to_srgb && decoded_.bands == 0 && !decoded_.wide_integers &&
                     ColorConversion::applies(decoded_.metadata, decoded_.spec.format);
  if (converts_colors_) header_.metadata.icc_profile.clear(), header_.metadata.gamma = 0;
  if (!options.bands.empty()) pick_channels();
  if (converts_colors_ || !options.bands.empty()) header_.coding = Coding::other;
  if (decoded_.bands > 0 || decoded_.wide_integers || !options.bands.empty()) {
    const std::size_t bands = decoded_.bands > 0 ? std::max<std::size_t>(options.bands.size(), 1) : 1;
    header_.working_bytes += bands * one_row(decoded_.spec, {}) * chunk_rows(decoded_.spec.width, bands);
  }
  if (decoded_.wide_integers && narrowed_) header_.spec.format.type = *narrowed_;
}

void StoredPage::pick_channels() {
  const int there = std::max(decoded_.bands, decoded_.spec.format.channels());
  const auto count = static_cast<std::uint8_t>(options_.bands.size());
  for (const int band : options_.bands) {
    if (band < 0 || band >= there)
      throw FileError(
          fmt::format("it has {} band(s), so there is no band {} (counted from 1)", there, std::int64_t{band} + 1));
  }
  const SampleType type = decoded_.spec.format.type;
  header_.spec.format =
      count % 2 == 1 ? format_with(count, type) : Format{.color = ColorModel::bands, .type = type, .bands = count};
  header_.bands = 0;
  header_.mixes_bands = false;
  if (options_.bands != std::vector{0, 1, 2}) header_.metadata.icc_profile.clear();
}

// Those that the decoder is asked for, of a page of many. Going through a page takes all that may be read.
std::vector<int> StoredPage::wanted_bands() const {
  if (decoded_.bands == 0 || !options_.bands.empty()) return decoded_.bands == 0 ? std::vector<int>() : options_.bands;
  std::vector<int> all(decoded_.bands);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

int StoredPage::chunk_rows(int width, std::size_t bands) const {
  const std::size_t chunk_bytes = (std::size_t{1} << 20) * thread_count(options_.threads);
  if (decoded_.access == Access::whole) return decoded_.spec.height;
  const std::size_t block_bytes =
      ImageSpec{width, decoded_.block_height, decoded_.spec.format}.bytes() * (decoded_.bands > 0 ? bands : 1);
  return static_cast<int>(std::min<std::size_t>(
      std::max<std::size_t>(chunk_bytes / block_bytes, 1) * decoded_.block_height, decoded_.spec.height));
}

std::uint64_t StoredPage::spooling_bytes() const {
  const std::size_t bands = header_.mixes_bands ? header_.bands : 1;
  const ImageSpec chunk{decoded_.spec.width, chunk_rows(decoded_.spec.width, bands), decoded_.spec.format};
  const ImageSpec room{chunk.width, chunk.height, header_.spec.format};
  return room.bytes() + (header_.mixes_bands ? chunk.bytes() * bands : 0) + Spool::working_bytes;
}

// Calls `use(chunk, top, rows)` with what the decoder gives for the rectangle, a few rows of blocks at a time.
template <class Use>
void StoredPage::each_chunk(const Rect& rect, std::span<const int> bands, const Use& use) {
  const int most = chunk_rows(rect.width, bands.size());
  for (int top = rect.y, rows = 0; top < rect.bottom(); top += rows) {
    rows = std::min((top / most + 1) * most, rect.bottom()) - top;
    const ImageSpec spec =
        checked_spec(rect.width, rows * std::max<std::size_t>(bands.size(), 1), decoded_.spec.format);
    if (chunk_.spec().bytes() < spec.bytes()) {
      chunk_ = {};
      require_memory(spec.bytes(), "a row of its blocks");
      chunk_ = Image(spec);
    }
    const ImageView chunk(chunk_.bytes().data(), spec);
    decode({rect.x, top, rect.width, rows}, bands, chunk);
    use(chunk, top, rows);
  }
}

void StoredPage::settle_type() {
  if (!decoded_.wide_integers || narrowed_) return;
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  const auto look_at = [&](std::span<const int> bands) {
    each_chunk(whole(decoded_.spec), bands, [&](const ImageView& chunk, int /*top*/, int /*rows*/) {
      for (const float sample :
           std::span(reinterpret_cast<const float*>(chunk.address(0, 0)), chunk.spec().bytes() / sizeof(float)))
        low = std::min(low, sample), high = std::max(high, sample);
    });
  };
  const std::vector<int> bands = wanted_bands();
  if (bands.empty() || decoded_.mixes_bands) look_at(bands);
  for (std::size_t i = 0; i < bands.size() && !decoded_.mixes_bands; ++i) look_at({&bands[i], 1});
  header_.spec.format.type = narrowed_.emplace(narrowest_type(low, high));
  notify_(fmt::format("its wide integers are read as {}, which holds them all", to_string(*narrowed_)));
}

void StoredPage::shrink_by(int factor) {
  if (factor == 1) return;
  shrink_ = factor;
  decoded_.spec = shrunk(decoded_.spec, factor);
  header_.spec = shrunk(header_.spec, factor);
  lose_place();
}

void StoredPage::read(const Rect& rect, const ImageView& to) {
  if (spool_) return spool_->read(band_, rect, to);
  if (decoded_.bands == 0 && options_.bands.empty() && to.format() == decoded_.spec.format) return decode(rect, {}, to);
  each_chunk(rect, header_.bands > 0 ? std::vector{band_} : wanted_bands(),
             [&](const ImageView& chunk, int top, int rows) { adjust(chunk, rows_of(to, top - rect.y, rows)); });
}

void StoredPage::adjust(const ImageView& chunk, const ImageView& to) const {
  for (int c = 0; c < to.format().channels(); ++c) {
    decoded_.bands > 0 ? copy_channel(rows_of(chunk, c * to.height(), to.height()), 0, to, c)
                       : copy_channel(chunk, options_.bands.empty() ? c : options_.bands[c], to, c);
  }
}

void StoredPage::each_band(const Rect& rect, const std::function<void(int band, int top, const ImageView& rows)>& use) {
  const int bands = std::max(header_.bands, 1);
  const int most = chunk_rows(rect.width, header_.mixes_bands ? bands : 1);
  const Image room({rect.width, most, header_.spec.format});
  if (header_.mixes_bands) {
    return each_chunk(rect, wanted_bands(), [&](const ImageView& chunk, int top, int rows) {
      for (int band = 0; band < bands; ++band) {
        adjust(rows_of(chunk, band * rows, rows), rows_of(room, 0, rows));
        use(band, top, rows_of(room, 0, rows));
      }
    });
  }
  for (int band = 0; band < bands; ++band) {
    choose_band(band);
    for (int top = rect.y, count = 0; top < rect.bottom(); top += count) {
      count = std::min((top / most + 1) * most, rect.bottom()) - top;
      read({rect.x, top, rect.width, count}, rows_of(room, 0, count));
      use(band, top, rows_of(room, 0, count));
    }
  }
}

void StoredPage::spool(const std::function<void(double share)>& progress) {
  Spool filled(header_.spec);
  double rows_done = 0;
  each_band(whole(header_.spec), [&](int band, int top, const ImageView& rows) {
    filled.write(band, top, rows);
    progress((rows_done += rows.height()) / header_.spec.height / std::max(header_.bands, 1));
  });
  chunk_ = {};
  whole_ = {};
  spool_ = std::move(filled);
}

void StoredPage::start_again() {
  decoder_.select(page_);
  decoder_.shrink_by(shrink_);
  next_row_ = 0;
}

void StoredPage::decode(const Rect& rect, std::span<const int> bands, const ImageView& to) {
  if (next_row_ < 0) start_again();
  if (!bands.empty()) return decoder_.decode_bands(rect, bands, to);
  if (decoded_.access == Access::any_rectangle) {
    decoder_.decode(rect, to);
  } else if (decoded_.access == Access::rows_in_order) {
    decode_in_order(rect, to);
  } else if (whole_.empty() && rect == whole(decoded_.spec) && is_unpadded(to)) {
    lose_place();
    decoder_.decode(rect, to);
  } else {
    if (whole_.empty()) {
      Image all(decoded_.spec);
      lose_place();
      decoder_.decode(whole(decoded_.spec), all);
      whole_ = std::move(all);
    }
    copy(whole_.view().region(rect), to);
  }
  if (converts_colors_) convert_colors(to);
}

void StoredPage::decode_in_order(const Rect& rect, const ImageView& to) {
  constexpr std::size_t bytes_at_once = std::size_t{256} << 10;
  const ImageSpec& spec = decoded_.spec;
  if (rect.y < next_row_) start_again();
  const int first_direct = rect.width == spec.width ? rect.y : rect.bottom();
  const auto most =
      static_cast<int>(std::min<std::size_t>(core::divide_up(bytes_at_once, one_row(spec, {})), spec.height));
  const Image room = next_row_ < first_direct ? Image({spec.width, most, spec.format}) : Image();
  // After a failure the decoder's place is unknown.
  for (int top = std::exchange(next_row_, -1), rows = 0; top < first_direct; top += rows) {
    rows = std::min(most, (top < rect.y ? rect.y : first_direct) - top);
    decoder_.decode({0, top, spec.width, rows}, rows_of(room, 0, rows));
    if (top >= rect.y) copy(room.view().region({rect.x, 0, rect.width, rows}), rows_of(to, top - rect.y, rows));
  }
  if (first_direct < rect.bottom()) decoder_.decode(rect, to);
  next_row_ = rect.bottom();
}

void StoredPage::finish() {
  if (decoded_.access == Access::rows_in_order && decoded_.bands == 0 && next_row_ > 0)
    decode_in_order({0, decoded_.spec.height, decoded_.spec.width, 0}, {});
}

void StoredPage::convert_colors(const ImageView& pixels) {
  constexpr int task_pixels = 1 << 16;
  if (!to_srgb_) to_srgb_ = ColorConversion::to_srgb(decoded_.metadata, decoded_.spec.format);
  const ColorConversion& conversion = to_srgb_.value();
  const int a_task = core::divide_up(task_pixels, pixels.width());
  in_parallel(options_.threads, core::divide_up(pixels.height(), a_task), [&](std::size_t task, int /*slot*/) {
    for (int y = static_cast<int>(task) * a_task, end = std::min(y + a_task, pixels.height()); y < end; ++y)
      conversion.convert(pixels.address(0, y), row_of(pixels, y));
  });
}

}  // namespace pixlane::codecs
