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

/// A page as it is stored, before it is turned upright.
struct Header : PageInfo {
  /// The memory that decoding takes beside the image.
  std::uint64_t working_bytes = 0;
  /// The samples are wide integers, decoded as f32. They then take the narrowest type that holds them.
  bool wide_integers = false;
  /// These are as in `SourceInfo`.
  Coding coding = Coding::other;
  bool lists_others = false;
};

/// A rectangle of a page that has been shrunk, and turned upright.
struct Part {
  Rect rect;
  int shrink = 1;
  int orientation = 1;
};

/// How many channels, slices and frames the pages of a hyperstack are. Each runs through all of the one before.
using StackLengths = std::array<int, 3>;

using Notify = std::function<void(const std::string& message)>;

class Decoder {
 public:
  Decoder(Source& source, Notify notify) : source_(source), notify_(std::move(notify)) {}
  virtual ~Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// From the next `select` on, wide integers are read as i32.
  void keep_integers() { keeps_integers_ = true; }

  [[nodiscard]] virtual int pages() const { return 1; }
  /// After `select(0)`: nothing unless the file says.
  [[nodiscard]] virtual std::optional<StackLengths> stack_lengths() const { return std::nullopt; }
  /// Reads a page's header, and refuses one that the file is too short for. It allocates little.
  virtual Header select(int page) = 0;
  /// In place of `decode`: refuses, cheaply, a kind of page that only decoding would show to be unsupported.
  virtual void probe() {}
  /// Fills a view of the header's size and format, without padding. It is called at most once after each `select`.
  virtual void decode(const ImageView& image) = 0;
  /// In place of `decode`, into a view of the part's size. Only a page whose coding is not `Coding::other` is asked.
  virtual void decode_part(const Part& /*part*/, const ImageView& /*to*/) { fail_unsupported("decoding a part"); }

 protected:
  /// Call it at the end of the image, for a format whose files can be joined into a stream.
  void notice_if_followed_by(std::string_view signature);

  Source& source_;
  Notify notify_;
  bool keeps_integers_ = false;
};

class Encoder {
 public:
  virtual ~Encoder() = default;
  /// A failed write may be left to show in `ferror`.
  virtual void add(const ImageView& image, const Metadata& metadata) = 0;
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
  /// Null for a format that is only written. `start` is the first `signature_bytes`, or all of a shorter file.
  bool (*recognises)(std::string_view start) = nullptr;
  std::unique_ptr<Decoder> (*decoder)(Source& source, const Notify& notify) = nullptr;
  /// Why the format cannot hold such an image, with the stage that fixes it; empty if it can.
  std::string (*obstacle)(const ImageSpec& spec) = nullptr;
  std::unique_ptr<Encoder> (*encoder)(std::FILE* file, const WriteOptions& options) = nullptr;
  /// What `WriteOptions::compression` may be, and whether it may also be a level from 0 to 9.
  std::vector<std::string> compressions{"none"};
  bool has_levels = false;
  Arrangement arrangement = Arrangement::red_first;
  Pages pages = Pages::one;
  bool holds_tables = false;
};

Codec png();
Codec jpeg();
Codec tiff();
Codec webp();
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
std::unique_ptr<Decoder> make_decoder(Source& source, const Notify& notify) {
  return std::make_unique<Kind>(source, notify);
}

/// The encoder of a format that holds one page, from a function that writes it with `options.metadata`.
template <void (*Encode)(const ImageView& image, const WriteOptions& options, std::FILE* file)>
std::unique_ptr<Encoder> make_encoder(std::FILE* file, const WriteOptions& options) {
  struct OnePage final : Encoder {
    void add(const ImageView& image, const Metadata& metadata) override {
      settings.metadata = metadata;
      Encode(image, settings, to);
    }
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

/// Another format that holds such an image, as it is: ".tif", ".npy", or ".y4m or .raw".
const char* extension_for(Format format);

/// The level that `options.compression` names: its digit, 0 for `none`, and otherwise zlib's default.
int compression_level(const WriteOptions& options);

/// The format that files mean by one to four channels.
Format format_with(int channels, SampleType type);

/// A row of an interleaved view with plain rows.
std::span<std::byte> row_of(const ImageView& image, int y);

/// All of a view without padding.
inline std::span<std::byte> bytes_of(const ImageView& image) { return {image.address(0, 0), image.spec().bytes()}; }

void put(std::FILE* file, std::span<const std::byte> bytes);
inline void put(std::FILE* file, std::string_view text) { put(file, std::as_bytes(std::span(text))); }

void put_rows(std::FILE* file, const ImageView& image);

inline std::vector<std::byte> bytes_from(const void* data, std::size_t size) {
  return {static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size};
}

constexpr double inches_in_a_metre = 1 / 0.0254;

/// Formats that count whole pixels to the metre cannot say 300 dpi exactly; this gives such values back.
double dpi_from_metric(std::uint32_t pixels_per_metre);

}  // namespace pixlane::codecs
