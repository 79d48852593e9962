// Writing PNG. libpng writes the chunks, while the rows are filtered here and deflated in pieces, on several threads.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "io/codecs/png_session.hpp"
#include "io/codecs/samples.hpp"
#include "io/codecs/zlib_stream.hpp"
#include "io/parallel.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::codecs {
namespace {

using Byte = std::uint8_t;

// Chooses each row's filter as the standard advises: the one whose bytes, taken as signed, are nearest to zero.
class RowFilter {
 public:
  explicit RowFilter(const ImageSpec& spec)
      : pixel_(spec.format.plane_pixel_bytes()),
        length_(pixel_ * spec.width),
        is_wide_(spec.format.type == SampleType::u16),
        above_(pixel_ + length_),
        row_(pixel_ + length_),
        tried_(length_) {}

  // The row above the next; empty at the top.
  void follow(std::span<const std::byte> row) {
    std::ranges::fill(row_, 0);
    load(row);
  }

  // `to` gets the filter's number, and then the bytes.
  void filter(std::span<const std::byte> row, Byte* to) {
    std::swap(above_, row_);
    load(row);
    least_ = UINT64_MAX;
    attempt(0, to, [](Byte /*left*/, Byte /*up*/, Byte /*corner*/) { return 0; });
    attempt(1, to, [](Byte left, Byte /*up*/, Byte /*corner*/) { return left; });
    attempt(2, to, [](Byte /*left*/, Byte up, Byte /*corner*/) { return up; });
    attempt(3, to, [](Byte left, Byte up, Byte /*corner*/) { return (left + up) / 2; });
    attempt(4, to, [](Byte left, Byte up, Byte corner) { return paeth(left, up, corner); });
  }

 private:
  // In 16 bits throughout, so that it vectorises well.
  static Byte paeth(Byte left, Byte up, Byte corner) {
    const auto size = [](std::int16_t value) { return std::max(value, static_cast<std::int16_t>(-value)); };
    const auto down = static_cast<std::int16_t>(up - corner);
    const auto across = static_cast<std::int16_t>(left - corner);
    const std::int16_t from_corner = size(static_cast<std::int16_t>(down + across));
    const Byte nearer = size(down) <= size(across) ? left : up;
    return std::min(size(down), size(across)) <= from_corner ? nearer : corner;
  }

  // Both rows start with a pixel of zeros.
  void load(std::span<const std::byte> row) {
    const std::span<std::byte> samples = std::as_writable_bytes(std::span(row_)).subspan(pixel_);
    std::ranges::copy(row, samples.begin());
    if (is_wide_) swap_bytes(samples, 2);
  }

  template <class Predict>
  void attempt(Byte number, Byte* to, const Predict& predict) {
    // So many bytes cannot overflow a sum of 16 bits.
    constexpr std::size_t piece = 256;
    const Byte* __restrict left = row_.data();
    const Byte* __restrict own = left + pixel_;
    const Byte* __restrict corner = above_.data();
    const Byte* __restrict up = corner + pixel_;
    Byte* __restrict out = tried_.data();
    std::uint64_t cost = 0;
    for (std::size_t start = 0; start < length_ && cost < least_; start += piece) {
      std::uint16_t sum = 0;
      for (std::size_t i = start, end = std::min(start + piece, length_); i < end; ++i) {
        const auto rest = static_cast<Byte>(own[i] - predict(left[i], up[i], corner[i]));
        out[i] = rest;
        sum += std::min(rest, static_cast<Byte>(-rest));
      }
      cost += sum;
    }
    if (cost >= least_) return;
    least_ = cost;
    to[0] = number;
    std::ranges::copy(tried_, to + 1);
  }

  std::size_t pixel_;
  std::size_t length_;
  bool is_wide_;
  std::vector<Byte> above_;
  std::vector<Byte> row_;
  std::vector<Byte> tried_;
  std::uint64_t least_ = 0;
};

class PngEncoder final : public Encoder {
 public:
  PngEncoder(std::FILE* file, const WriteOptions& options)
      : file_(file),
        threads_(options.threads),
        stream_(compression_level(options), threads_,
                [this](std::span<const Byte> bytes) { put_chunk("IDAT", bytes); }) {}

  void begin(const PageInfo& page) override {
    constexpr std::array color_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGB_ALPHA};
    const ImageSpec& spec = page.spec;
    const Metadata& metadata = page.metadata;
    const long long x_density = std::llround(metadata.x_dpi * inches_in_a_metre);
    const long long y_density = std::llround(metadata.y_dpi * inches_in_a_metre);
    rows_left_ = spec.height;
    session_.guarded([&](png_structp png, png_infop info) {
      // A failed write shows in `ferror`, with the system's own reason.
      png_set_write_fn(
          png, file_,
          [](png_structp to, png_bytep bytes, std::size_t count) {
            std::fwrite(bytes, 1, count, static_cast<std::FILE*>(png_get_io_ptr(to)));
          },
          nullptr);
      png_set_IHDR(png, info, spec.width, spec.height, 8 * size_of(spec.format.type),
                   color_types[spec.format.channels() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      if (!metadata.icc_profile.empty()) {
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                     reinterpret_cast<png_const_bytep>(metadata.icc_profile.data()), metadata.icc_profile.size());
      } else if (metadata.gamma > 0) {
        png_set_gAMA(png, info, metadata.gamma);
      }
      if (std::min(x_density, y_density) > 0 && std::max(x_density, y_density) <= INT32_MAX)
        png_set_pHYs(png, info, x_density, y_density, PNG_RESOLUTION_METER);
      png_write_info(png, info);
    });
  }

  void add_rows(const ImageView& rows) override {
    const std::size_t length = 1 + row_of(rows, 0).size();
    const auto at_once =
        static_cast<int>(std::min<std::size_t>(core::divide_up(stream_.round_bytes(), length), rows.height()));
    for (int top = 0; top < rows.height(); top += at_once) {
      const ImageView part = rows.region({0, top, rows.width(), std::min(at_once, rows.height() - top)});
      filter(part, stream_.room_for(part.height() * length), length);
      rows_left_ -= part.height();
      stream_.deflate(rows_left_ == 0);
    }
    if (rows_left_ == 0) put_chunk("IEND", {});
  }

 private:
  void filter(const ImageView& rows, Byte* to, std::size_t length) {
    constexpr std::size_t task_bytes = 512 << 10;
    const auto a_task = static_cast<int>(std::max<std::size_t>(task_bytes / length, 8));
    in_parallel(threads_, core::divide_up(rows.height(), a_task), [&](std::size_t task, int /*slot*/) {
      const int top = static_cast<int>(task) * a_task;
      RowFilter filter(rows.spec());
      filter.follow(top > 0 ? row_of(rows, top - 1) : last_row_);
      for (int y = top; y < std::min(top + a_task, rows.height()); ++y) filter.filter(row_of(rows, y), to + y * length);
    });
    const std::span<const std::byte> last = row_of(rows, rows.height() - 1);
    last_row_.assign(last.begin(), last.end());
  }

  void put_chunk(const char* name, std::span<const Byte> bytes) {
    session_.guarded([&](png_structp png, png_infop /*info*/) {
      png_write_chunk(png, reinterpret_cast<png_const_bytep>(name), bytes.data(), bytes.size());
    });
    if (std::ferror(file_) != 0) fail_system();
  }

  std::FILE* file_;
  int threads_;
  PngSession session_;
  ZlibStream stream_;
  std::vector<std::byte> last_row_;
  int rows_left_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> png_encoder(std::FILE* file, const WriteOptions& options) {
  return std::make_unique<PngEncoder>(file, options);
}

std::uint64_t png_row_memory(const ImageSpec& spec, const WriteOptions& options) {
  return ZlibStream::memory_needed(options.threads) + (3 + 3 * thread_count(options.threads)) * one_row(spec, options);
}

}  // namespace pixlane::codecs
