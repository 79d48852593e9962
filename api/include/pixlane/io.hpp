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
#include "pixlane/pipeline.hpp"
#include "pixlane/sources.hpp"
#include "pixlane/table.hpp"

namespace PIXLANE_PUBLIC pixlane {
inline namespace PIXLANE_PUBLIC io {

/// What passes from file to file beside the pixels. Nothing else does.
struct Metadata {
  std::vector<std::byte> icc_profile{};  ///< It is written only with the kind of pixels it describes: gray or RGB.
  double x_dpi = 0;                      ///< Pixels to the inch; 0 if unknown.
  double y_dpi = 0;

  /// What still holds once `pipeline` has made `output` from `input`: resampling ends the resolution.
  [[nodiscard]] Metadata after(const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output) const;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// What a Y4M stream says of its frames, beside their size and format.
struct VideoInfo {
  std::array<std::uint32_t, 2> frame_rate{25, 1};  ///< So many frames in so many seconds.
  std::array<std::uint32_t, 2> pixel_aspect{};     ///< Width to height; zeros if unknown.
  char interlacing = 'p';                          ///< None (`p`), top (`t`) or bottom (`b`) field first, or `?`.
  std::string color_space = "420jpeg";             ///< Y4M's name, which also tells where chroma samples sit.
  YuvRange range = YuvRange::limited;              ///< In the stream. In memory, `ycbcr` is always of full range.

  /// The same for the frames that `pipeline` makes of `input`: stretching and turning them changes their pixels'
  /// aspect.
  [[nodiscard]] VideoInfo after(const Pipeline& pipeline, const ImageSpec& input,
                                std::span<const NamedSpec> with = {}) const;
};

constexpr std::uint64_t default_max_pixels = std::uint64_t{1} << 33;
/// Pages of this many bytes need BigTIFF. Compression can also enlarge, so it is well under plain TIFF's 4 GiB.
constexpr std::uint64_t big_tiff_bytes = std::uint64_t{2} << 30;

struct ReadOptions {
  /// Whether to turn the image upright, as its EXIF or TIFF orientation says.
  bool orient = true;
  /// The most pixels in a page. Unset, it is `default_max_pixels`, and a tiny file may not claim a huge image.
  std::optional<std::uint64_t> max_pixels{};
  /// Told once of each thing that is not an error but that a user should know, such as float64 being rounded.
  std::function<void(const std::string& message)> notice{};
  /// 1, 2, 4 or 8: each side is divided by it, and rounded up. A JPEG is decoded at that size, which saves time and
  /// memory. Any other image is decoded whole, and averaged; of i32, the nearest sample is taken.
  int shrink = 1;
  /// `SampleType::i32` keeps a file's 32-bit and 64-bit integers as they are. Unset, they take the first of u8, u16,
  /// i16 and f32 that holds them all. Other samples are read as they are either way.
  std::optional<SampleType> type{};
};

struct WriteOptions {
  /// Of JPEG and lossy WebP, from 1 to 100.
  int quality = 90;
  /// PNG: a level from `0` to `9`. TIFF: `deflate` or its level, `none`, `lzw`, `packbits` or `zstd`. WebP: `lossy` or
  /// `lossless`. Empty means 6, `deflate` and `lossy`.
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
};

/// One page, as `ImageReader::read` gives it.
struct PageInfo {
  ImageSpec spec{};
  Metadata metadata{};
  int orientation = 1;  ///< The file's EXIF orientation, from 1 to 8.

  friend bool operator==(const PageInfo&, const PageInfo&) = default;
};

/// An open PNG, JPEG, TIFF, WebP, BMP, PNM, PFM or NPY file; the content tells which. Pages, and the frames of an
/// animation, count from 0. One thread uses it at a time.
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
  /// Into pageable memory.
  [[nodiscard]] Image read(int page = 0);
  /// Into a view of `info`'s size, colour model and sample type, in any layout and memory. Using one buffer again saves
  /// the system from clearing a new one, which takes a third as long as decoding a JPEG.
  void read(int page, const ImageView& to);

  /// The stacks that run along an axis of an ImageJ hyperstack, `z`, `t` or `c`: for each, its pages. With an empty
  /// `axis`, all pages make one.
  [[nodiscard]] std::vector<std::vector<int>> stacks(std::string_view axis);

  /// These three make a page an `ImageSource`, and are as there. `source_info` also checks the limits.
  [[nodiscard]] SourceInfo source_info(int page = 0);
  void decode(int page, const Rect& part, int shrink, const ImageView& to);
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& room);

 private:
  class PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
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
  void add(const ImageView& page);
  void add(const ImageView& page, const Metadata& metadata);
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
