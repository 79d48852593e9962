// Image files. Link `pixlane::io` to use these; the core library links no codec. Every failure is a `FileError`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/image.hpp"
#include "pixlane/metadata.hpp"
#include "pixlane/pipeline.hpp"
#include "pixlane/sources.hpp"
#include "pixlane/table.hpp"

namespace PIXLANE_PUBLIC pixlane {
namespace codecs {
class PIXLANE_PRIVATE Reader;
}
inline namespace PIXLANE_PUBLIC io {

/// What a Y4M stream says of its frames, beside their size and format.
struct VideoInfo {
  std::array<std::uint32_t, 2> frame_rate{25, 1};  ///< So many frames in so many seconds.
  std::array<std::uint32_t, 2> pixel_aspect{};     ///< Width to height; zeros if unknown.
  char interlacing = 'p';                          ///< None (`p`), top (`t`) or bottom (`b`) field first, or `?`.
  std::string color_space = "420jpeg";             ///< Y4M's name, which also tells where chroma samples sit.
  YuvRange range = YuvRange::limited;              ///< In the stream. In memory, `ycbcr` is always of full range.
  bool keeps_levels = false;  ///< Whether gray frames have that range in memory too, and not the full one.

  /// The same for the frames that `pipeline` makes of `input`: stretching and turning them changes their pixels'
  /// aspect.
  [[nodiscard]] VideoInfo after(const Pipeline& pipeline, const ImageSpec& input,
                                std::span<const NamedSpec> with = {}) const;
};

constexpr std::uint64_t default_max_pixels = std::uint64_t{1} << 33;
/// The same for a page that is read in parts, and is nowhere whole.
constexpr std::uint64_t default_max_streamed_pixels = std::uint64_t{1} << 36;
/// Pages of this many bytes need BigTIFF. Compression can also enlarge, so it is well under plain TIFF's 4 GiB.
constexpr std::uint64_t big_tiff_bytes = std::uint64_t{2} << 30;

struct ReadOptions {
  /// Whether to turn the image upright, as its EXIF or TIFF orientation says.
  bool orient = true;
  /// The most pixels in a page. Unset, it is `default_max_pixels`, and a tiny file may not claim a huge image.
  std::optional<std::uint64_t> max_pixels{};
  /// Told once of each thing that is not an error but that a user should know, such as float64 being rounded. The
  /// threads that decode a TIFF may call it, one at a time.
  std::function<void(const std::string& message)> notice{};
  /// 1, 2, 4 or 8: each side is divided by it, and rounded up. A JPEG is decoded at that size, which saves time and
  /// memory. Any other image is decoded whole, and averaged; of i32, the nearest sample is taken.
  int shrink = 1;
  /// `SampleType::i32` keeps a file's 32-bit and 64-bit integers as they are. Unset, they take the first of u8, u16,
  /// i16 and f32 that holds them all. Other samples are read as they are either way.
  std::optional<SampleType> type{};
  /// The level of a TIFF's pyramid; 0 is the full size.
  int level = 0;
  /// The part to read, of the image that the other options give. Of a tiled TIFF, only its tiles are decoded.
  std::optional<Rect> region{};
  /// The channels to take, counted from 0. One gives gray, three RGB, and two or four give bands.
  std::vector<int> bands{};
  /// Whether a page with a palette gives its indices, as gray, and not their colours.
  bool palette_indices = false;
  /// Whether a TIFF with a no-data value is read as f32, with NaN for that value and the others unscaled.
  bool no_data_as_nan = false;
  /// Whether colours are converted to sRGB, by the file's ICC profile or its gamma.
  bool to_srgb = false;
  /// Whether Y4M frames keep their planes and levels: 4:2:2 and 4:4:4 are then `i422` and `i444`.
  bool keep_yuv = false;
  /// The most threads that decode one page; 0 means one for each processor.
  int threads = 0;
};

/// How many pixels share their chroma: 2x2, two in a row, or none.
enum class Subsampling : std::uint8_t { s420, s422, s444 };

struct WriteOptions {
  /// Of JPEG, also in a TIFF, of AVIF and of lossy WebP, from 1 to 100.
  int quality = 90;
  /// PNG: a level from `0` to `9`. TIFF: `deflate` or its level, `none`, `lzw`, `packbits`, `zstd`, `jpeg` or, for
  /// black and white, `group4`. WebP and AVIF: `lossy` or `lossless`. Empty means 6, `deflate` and `lossy`.
  std::string compression{};
  /// An extension such as `png`, to use in place of the name's own.
  std::string format{};
  /// Of each page that is not given its own.
  Metadata metadata{};
  /// Whether a TIFF may grow past 4 GiB. It is implied by a first page, or pages given at once, of `big_tiff_bytes`.
  bool big_tiff = false;
  /// Whether to wait for the disk before replacing the file, so that a power cut loses neither the old nor the new.
  bool sync = false;
  VideoInfo video{};
  /// Of TIFF: the side of its tiles, a multiple of 16. With 0 it has strips or, as a pyramid, tiles of 256.
  int tile = 0;
  /// Of TIFF: whether each page is followed by copies of half the size, until one fits in a tile.
  bool pyramid = false;
  /// Of JPEG.
  bool progressive = false;
  /// Of JPEG, also in a TIFF, and of lossy AVIF. Unset, it is 4:2:0.
  std::optional<Subsampling> subsampling{};
  /// Whether to write no metadata at all.
  bool strip = false;
  /// How many pages an `ImageWriter` will be given. It decides how a TIFF lists its levels, and whether axes fit.
  int pages = 1;
  /// The most threads that encode one page; 0 means one for each processor. The bytes do not depend on it.
  int threads = 0;
};

/// One page, as `ImageReader::read` gives it.
struct PageInfo {
  ImageSpec spec{};
  Metadata metadata{};
  int orientation = 1;  ///< The file's EXIF orientation, from 1 to 8.
  /// For a TIFF page of more than four bands, how many; `spec` is then that of one. See `ReadOptions::bands`.
  int bands = 0;
  int levels = 1;  ///< Of its pyramid, the full size included.

  friend bool operator==(const PageInfo&, const PageInfo&) = default;
};

/// An open image file, whose content tells its format. Pages, and the frames of an animation, count from 0. One thread
/// uses it at a time.
class ImageReader {
 public:
  explicit ImageReader(const std::filesystem::path& path, const ReadOptions& options = {});
  /// Reads a stream to its end. `name` is for messages.
  ImageReader(std::FILE* stream, std::string_view name, const ReadOptions& options = {});
  /// A file in memory, which must outlive the reader.
  ImageReader(std::span<const std::byte> content, std::string_view name, const ReadOptions& options = {});
  ImageReader(ImageReader&& other) noexcept;
  ImageReader& operator=(ImageReader&& other) noexcept;
  ~ImageReader();

  /// Such as `PNG`. It also serves as `WriteOptions::format`.
  [[nodiscard]] const std::string& format() const;
  [[nodiscard]] int pages() const;
  /// Reads only the header, unless the page holds 32-bit or 64-bit integers, whose values decide the sample type.
  [[nodiscard]] PageInfo info(int page = 0);
  /// Throws the error that `read` would for a page that is past a limit, without allocating it.
  void check_limits(int page = 0);
  /// The same, and also for a kind of page that is not supported. Damage to the pixels shows only on reading them.
  void check_readable(int page = 0);
  /// The same for converting it with `FileBatch`, which takes many bands, and need not hold a large page whole.
  void check_convertible(int page = 0);
  /// Into pageable memory.
  [[nodiscard]] Image read(int page = 0);
  /// Into a view of `info`'s size, colour model and sample type, in any layout and memory. Using one buffer again saves
  /// the system from clearing a new one, which takes a third as long as decoding a JPEG.
  void read(int page, const ImageView& to);
  /// Each band of a page that has many, as `PageInfo::bands` says.
  [[nodiscard]] std::vector<Image> read_bands(int page = 0);

  /// The stacks that run along an axis of an ImageJ hyperstack, `z`, `t` or `c`: for each, its pages. With an empty
  /// `axis`, all pages make one.
  [[nodiscard]] std::vector<std::vector<int>> stacks(std::string_view axis);

  /// These three make a page an `ImageSource`, and are as there. `source_info` also checks the limits.
  [[nodiscard]] SourceInfo source_info(int page = 0);
  void decode(int page, const Rect& part, int shrink, const ImageView& to);
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& room);

  /// The library's own access to the file.
  [[nodiscard]] PIXLANE_PRIVATE codecs::Reader& inner() const { return *reader_; }

 private:
  std::unique_ptr<codecs::Reader> reader_;
};

/// Writes a file page by page; only TIFF, Y4M and raw take more than one. The file appears, whole, at `commit`. Until
/// then, and if anything fails, what was there stays.
class ImageWriter {
 public:
  explicit ImageWriter(const std::filesystem::path& path, const WriteOptions& options = {});
  /// Writes `options.format` to a stream, and leaves it open. `name` is for messages.
  ImageWriter(std::FILE* stream, std::string_view name, const WriteOptions& options);
  ImageWriter(ImageWriter&& other) noexcept;
  ImageWriter& operator=(ImageWriter&& other) noexcept;
  ~ImageWriter();

  /// Such as `PNG`.
  [[nodiscard]] const std::string& format() const;
  /// Whether the format takes more than one page.
  [[nodiscard]] bool holds_pages() const;
  /// Throws the error that `add` would for this size and format.
  void check(const ImageSpec& spec) const;
  /// What the file would hold of a page's metadata.
  [[nodiscard]] Metadata kept(const Metadata& metadata, Format format) const;
  void add(const ImageView& page);
  void add(const ImageView& page, const Metadata& metadata);

  /// In place of `add`, for a page that is nowhere whole: its rows follow, from the top, in bands of any heights. Where
  /// `page.bands` is set, all of one band come before the next. The file is the same as from `add`.
  void begin(const PageInfo& page);
  void add_rows(const ImageView& rows);
  /// The bytes that this takes. TIFF, PNG, JPEG, PNM and NPY hold a few rows, and other formats the whole page.
  [[nodiscard]] std::uint64_t working_memory(const ImageSpec& spec) const;

  void commit();

 private:
  class PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
};

/// Reads a file's only page. A file with several is refused: see `read_page` and `read_pages`.
Image read(const std::filesystem::path& path, const ReadOptions& options = {});
Image read_page(const std::filesystem::path& path, int page, const ReadOptions& options = {});
std::vector<Image> read_pages(const std::filesystem::path& path, const ReadOptions& options = {});
/// The same for a file's bytes.
Image read(std::span<const std::byte> content, const ReadOptions& options = {});
Image read_page(std::span<const std::byte> content, int page, const ReadOptions& options = {});
std::vector<Image> read_pages(std::span<const std::byte> content, const ReadOptions& options = {});

/// Writes the format that the extension names; for the result of `histogram` or `statistics` that is `.csv`, `.json` or
/// `.npy`. The file is replaced whole or not at all.
void write(const std::filesystem::path& path, const ImageView& image, const WriteOptions& options = {});
void write_pages(const std::filesystem::path& path, std::span<const ImageView> pages, const WriteOptions& options = {});
/// The same for a table that is no longer an image, as `.csv` or `.json`.
void write_table(const std::filesystem::path& path, const Table& table, const WriteOptions& options = {});
/// The bytes that `write` would put in a file with the extension `format`, such as `jpg`.
std::vector<std::byte> encode(const ImageView& image, std::string_view format, const WriteOptions& options = {});
std::vector<std::byte> encode_pages(std::span<const ImageView> pages, std::string_view format,
                                    const WriteOptions& options = {});

/// For a program that is about to end on a signal, from a thread that waits for it: lets files that are being put in
/// place finish, and deletes every temporary one. All later writes fail.
void abandon_writes();

/// Throws the error that `write` would for this extension, folder, size and format, without writing.
void check_writable(const std::filesystem::path& path, const ImageSpec& spec, const WriteOptions& options = {});

/// Whether a file's extension or first bytes are those of an image, even of a kind that is not read. It never throws.
bool looks_like_image(const std::filesystem::path& path);
/// Whether bytes start as an image file does.
bool has_image_signature(std::span<const std::byte> content);

/// The bytes that this process can still take, within its control group and its resource limits.
std::uint64_t available_memory();

}  // namespace PIXLANE_PUBLIC io
}  // namespace PIXLANE_PUBLIC pixlane
