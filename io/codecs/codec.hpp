// What each file format provides. Its functions throw `FileError` with the cause; the caller adds the file's name.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/errors.hpp"
#include "io/limits.hpp"
#include "io/source.hpp"
#include "pixlane/io.hpp"

namespace pixlane::codecs {

static_assert(std::endian::native == std::endian::little, "the codecs swap bytes for a little-endian host");

/// What a decoder can give without the rest of the page.
enum class Access : std::uint8_t { whole, rows_in_order, any_rectangle };

/// A page as it is stored, before it is turned upright.
struct Header : PageInfo {
  /// The memory that decoding takes beside the image.
  std::uint64_t working_bytes = 0;
  /// The samples are wide integers, decoded as f32. They then take the narrowest type that holds them.
  bool wide_integers = false;
  /// These are as in `SourceInfo`.
  Coding coding = Coding::other;
  bool lists_others = false;
  Access access = Access::whole;
  /// Under `Access::any_rectangle`: blocks of this size are decoded together.
  int block_width = 1;
  int block_height = 1;
  bool mixes_bands = false;  ///< Whether decoding one of many bands costs as much as all.
};

/// A rectangle of a page that has been shrunk, and turned upright.
struct Part {
  Rect rect;
  int shrink = 1;
  int orientation = 1;
};

using Notify = std::function<void(const std::string& message)>;

/// What a decoder is made from. Of the options it minds those that say what the samples are to mean.
struct Opened {
  Source& source;
  const ReadOptions& options;
  Notify notify;
};

class Decoder {
 public:
  explicit Decoder(const Opened& file) : source_(file.source), options_(file.options), notify_(file.notify) {}
  virtual ~Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  [[nodiscard]] virtual int pages() const { return 1; }
  /// Nothing unless the file says. They need not match its pages.
  [[nodiscard]] virtual std::optional<StackAxes> stack_axes() const { return std::nullopt; }
  /// Reads a page's header, and refuses one that the file is too short for. It allocates little.
  virtual Header select(int page) = 0;
  /// In place of `decode`: refuses, cheaply, a kind of page that only decoding would show to be unsupported.
  virtual void probe() {}
  /// Fills a view of the rectangle's size, in the header's format. The header's `Access` says what it may be:
  /// - `whole`: all of the page, once after each `select`, into a view without padding;
  /// - `rows_in_order`: the whole rows that follow the last;
  /// - `any_rectangle`: anything, as often as needed.
  virtual void decode(const Rect& rect, const ImageView& to) = 0;
  /// In its place for a page of many bands. `to` is gray, and gets the rectangle of one band below that of another.
  virtual void decode_bands(const Rect& /*rect*/, std::span<const int> /*bands*/, const ImageView& /*to*/) {
    fail_unsupported("decoding bands");
  }

  // Only a page whose coding is not `Coding::other` is asked for these.

  /// In place of `decode`, into a view of the part's size.
  virtual void decode_part(const Part& /*part*/, const ImageView& /*to*/) { fail_unsupported("decoding a part"); }
  /// After `select`: the rows that `decode` gives are those of the page at this fraction of its sides.
  virtual void shrink_by(int /*factor*/) {}

 protected:
  /// Call it at the end of the image, for a format whose files can be joined into a stream.
  void notice_if_followed_by(std::string_view signature);

  Source& source_;
  const ReadOptions& options_;
  Notify notify_;
};

/// A failed write may be left to show in `ferror`. The options that it is made with outlive it.
class Encoder {
 public:
  virtual ~Encoder() = default;
  virtual void begin(const PageInfo& page) = 0;
  /// The page ends with its last row. A format whose `Codec::row_memory` is null gets all rows at once.
  virtual void add_rows(const ImageView& rows) = 0;
};

/// How an encoder is given its pixels. They are always in host memory, in plain rows.
enum class Arrangement : std::uint8_t { red_first, interleaved, as_given };

enum class Pages : std::uint8_t {
  one,
  frames,  ///< Any number, of one size and format, each sent on at once.
  linked,  ///< Any number, in a file that is also read and repositioned.
};

struct Codec {
  std::string name;
  std::vector<std::string> extensions;
  /// What to install, if this build lacks the format's library. It then only recognises the format.
  std::string missing{};
  /// Null for a format that is only written. `start` is the first `signature_bytes`, or all of a shorter file.
  bool (*recognises)(std::string_view start) = nullptr;
  std::unique_ptr<Decoder> (*decoder)(const Opened& file) = nullptr;
  /// Why the format cannot hold such an image, with the stage that fixes it; empty if it can.
  std::string (*obstacle)(const ImageSpec& spec, const WriteOptions& options) = nullptr;
  /// Null for a format that is only read.
  std::unique_ptr<Encoder> (*encoder)(std::FILE* file, const WriteOptions& options) = nullptr;
  /// The bytes that it takes to encode a page that comes a few rows at a time; null if it needs the page whole.
  std::uint64_t (*row_memory)(const ImageSpec& spec, const WriteOptions& options) = nullptr;
  /// What `WriteOptions::compression` may be, and whether it may also be a level from 0 to 9.
  std::vector<std::string> compressions{"none"};
  bool has_levels = false;
  Arrangement arrangement = Arrangement::red_first;
  Pages pages = Pages::one;
  bool holds_tables = false;
  bool holds_gamma = false;
  bool holds_measurements = false;  ///< A place, a no-data value, a scale, axes and many bands.
  bool has_tiles = false;           ///< And pyramids.
  bool has_progression = false;
  bool has_subsampling = false;
};

Codec png();
Codec jpeg();
Codec tiff();
Codec webp();
Codec gif();
Codec avif();
Codec heif();
Codec bmp();
Codec pnm();
Codec pbm();
Codec pam();
Codec pfm();
Codec npy();
Codec y4m();
Codec raw();
Codec csv();
Codec json();

template <class Kind>
std::unique_ptr<Decoder> make_decoder(const Opened& file) {
  return std::make_unique<Kind>(file);
}

template <class Kind>
std::unique_ptr<Encoder> make_row_encoder(std::FILE* file, const WriteOptions& options) {
  return std::make_unique<Kind>(file, options);
}

/// The `Codec::row_memory` of a format that holds a row at most.
inline std::uint64_t one_row(const ImageSpec& spec, const WriteOptions& /*options*/) {
  return ImageSpec{spec.width, 1, spec.format}.bytes();
}

/// The encoder of a format that holds one page, from a function that writes it with `options.metadata`.
template <void (*Encode)(const ImageView& image, const WriteOptions& options, std::FILE* file)>
std::unique_ptr<Encoder> make_encoder(std::FILE* file, const WriteOptions& options) {
  struct OnePage final : Encoder {
    void begin(const PageInfo& page) override { settings.metadata = page.metadata; }
    void add_rows(const ImageView& image) override { Encode(image, settings, to); }
    std::FILE* to = nullptr;
    WriteOptions settings;
  };
  auto encoder = std::make_unique<OnePage>();
  encoder->to = file;
  encoder->settings = options;
  return encoder;
}

/// What a format that stores gray or RGB pixels can hold. The first type is the one to suggest.
struct Capacity {
  std::vector<SampleType> types;
  bool alpha = false;
  int longest_side = max_side;
  bool bands = false;
};
std::string picture_obstacle(const ImageSpec& spec, const Capacity& capacity);

/// How to make black and white of such pixels.
std::string advice_for_bitmap(Format format);

/// Another format that holds such an image, as it is: ".tif", ".npy", or ".y4m or .raw".
const char* extension_for(Format format);

/// The level that `options.compression` names: its digit, 0 for `none`, and otherwise zlib's default.
int compression_level(const WriteOptions& options);

/// For pages of so many bytes in all. A pyramid adds a third.
inline bool needs_big_tiff(std::uint64_t bytes, const WriteOptions& options) {
  return bytes + (options.pyramid ? bytes / 3 : 0) >= big_tiff_bytes;
}

/// The pixels that share their chroma under `options.subsampling`.
inline Rect chroma_unit(const WriteOptions& options) {
  const Subsampling chosen = options.subsampling.value_or(Subsampling::s420);
  return {0, 0, chosen == Subsampling::s444 ? 1 : 2, chosen == Subsampling::s420 ? 2 : 1};
}

/// The format that files mean by one to four channels.
Format format_with(int channels, SampleType type);

inline Rect whole(const ImageSpec& spec) { return {0, 0, spec.width, spec.height}; }

/// A row of an interleaved view with plain rows.
std::span<std::byte> row_of(const ImageView& image, int y);

/// All of a view without padding.
inline std::span<std::byte> bytes_of(const ImageView& image) { return {image.address(0, 0), image.spec().bytes()}; }

void put(std::FILE* file, std::span<const std::byte> bytes);
inline void put(std::FILE* file, std::string_view text) { put(file, std::as_bytes(std::span(text))); }

bool is_unpadded(const ImageView& image);

void put_rows(std::FILE* file, const ImageView& image);

inline std::vector<std::byte> bytes_from(const void* data, std::size_t size) {
  return {static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size};
}

constexpr double inches_in_a_metre = 1 / 0.0254;

/// Formats that count whole pixels to the metre cannot say 300 dpi exactly; this gives such values back.
double dpi_from_metric(std::uint32_t pixels_per_metre);

}  // namespace pixlane::codecs
