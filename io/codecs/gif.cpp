// Reading GIF, through giflib. The frames of an animation are pages, each composed as a browser would show it.
#include "io/codecs/codec.hpp"

#ifdef PIXLANE_WITH_GIF
#include <gif_lib.h>

#include <algorithm>
#include <cstring>

namespace pixlane::codecs {
namespace {

// One pass over a file's frames.
class Frames {
 public:
  explicit Frames(Source& source) : source_(source) {
    source_.seek(0);
    int error = 0;
    gif_.reset(DGifOpen(this, read, &error));
    if (!gif_) fail(error);
  }
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  ~Frames() = default;

  [[nodiscard]] const GifFileType& file() const { return *gif_; }
  [[nodiscard]] const GraphicsControlBlock& control() const { return control_; }
  [[nodiscard]] Rect rect() const { return {gif_->Image.Left, gif_->Image.Top, gif_->Image.Width, gif_->Image.Height}; }

  // Reads up to the next frame's pixels. Returns false at the end marker.
  bool next() {
    control_ = {.DisposalMode = DISPOSAL_UNSPECIFIED,
                .UserInputFlag = false,
                .DelayTime = 0,
                .TransparentColor = NO_TRANSPARENT_COLOR};
    for (GifRecordType type{};;) {
      require(DGifGetRecordType(gif_.get(), &type));
      if (type == TERMINATE_RECORD_TYPE) return false;
      if (type == IMAGE_DESC_RECORD_TYPE) break;
      int code = 0;
      GifByteType* block = nullptr;
      require(DGifGetExtension(gif_.get(), &code, &block));
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) DGifExtensionToGCB(block[0], block + 1, &control_);
      while (block != nullptr) require(DGifGetExtensionNext(gif_.get(), &block));
    }
    require(DGifGetImageHeader(gif_.get()));
    if (rect().empty()) fail_damaged("GIF", "a frame has no pixels");
    return true;
  }

  // Returns how many bytes they took.
  std::uint64_t skip_pixels() {
    std::uint64_t bytes = 0;
    int code_size = 0;
    GifByteType* block = nullptr;
    for (require(DGifGetCode(gif_.get(), &code_size, &block)); block != nullptr;
         require(DGifGetCodeNext(gif_.get(), &block)))
      bytes += block[0];
    return bytes;
  }

  // Calls `take(y, indices)` for each row of the frame, in the file's order.
  template <class Take>
  void each_row(const Take& take) {
    std::vector<GifPixelType> indices(rect().width);
    const auto pass = [&](int first, int step) {
      for (int y = first; y < rect().height; y += step) {
        throw_if_stopped();
        require(DGifGetLine(gif_.get(), indices.data(), rect().width));
        take(y, std::span<const GifPixelType>(indices));
      }
    };
    if (!gif_->Image.Interlace) return pass(0, 1);
    pass(0, 8);
    for (const int step : {8, 4, 2}) pass(step / 2, step);
  }

 private:
  static int read(GifFileType* gif, GifByteType* to, int count) {
    auto& self = *static_cast<Frames*>(gif->UserData);
    const auto got = static_cast<int>(self.source_.read_ahead(to, count));
    self.ran_short_ = self.ran_short_ || got < count;
    return got;
  }

  void require(int result) const {
    if (result == GIF_ERROR) fail(gif_->Error);
  }

  [[noreturn]] void fail(int error) const {
    if (ran_short_) source_.fail_short();
    const char* text = GifErrorString(error);
    fail_damaged("GIF", text != nullptr ? text : "it cannot be decoded");
  }

  Source& source_;
  bool ran_short_ = false;
  GraphicsControlBlock control_{};
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_{nullptr,
                                                            [](GifFileType* gif) { DGifCloseFile(gif, nullptr); }};
};

class GifDecoder final : public Decoder {
 public:
  explicit GifDecoder(const Opened& file) : Decoder(file) {
    // A code of 12 bits stands for at most 4,096 pixels.
    constexpr std::uint64_t best_compression = 4096;
    Frames frames(source_);
    Rect screen{0, 0, frames.file().SWidth, frames.file().SHeight};
    bool shows_through = false;
    for (bool was_cleared = true; (pages_ == 0 || source_.remaining() > 0) && frames.next(); ++pages_) {
      const Rect rect = frames.rect();
      // Browsers grow the screen to hold the first frame.
      if (pages_ == 0) screen = {0, 0, std::max(screen.width, rect.right()), std::max(screen.height, rect.bottom())};
      shows_through = shows_through || (was_cleared && (rect != screen || frames.control().TransparentColor >= 0));
      const int disposal = frames.control().DisposalMode;
      was_cleared = disposal == DISPOSE_BACKGROUND || (disposal == DISPOSE_PREVIOUS && was_cleared);
      if (std::uint64_t{1} * rect.width * rect.height / best_compression > frames.skip_pixels()) fail_truncated();
      lacks_end_ = source_.remaining() == 0;
    }
    // A cut between two frames would look the same, so only a still image may lack its end.
    if (pages_ == 0 || (lacks_end_ && pages_ > 1)) fail_truncated();
    spec_ = checked_spec(screen.width, screen.height, options_.palette_indices ? gray8 : shows_through ? rgba8 : rgb8);
  }

  [[nodiscard]] int pages() const override { return pages_; }

  Header select(int page) override {
    page_ = page;
    Header header{{.spec = spec_}};
    header.working_bytes = 2 * spec_.bytes();
    return header;
  }

  // A frame is drawn over those before it, so going back means starting again.
  void decode(const Rect& /*rect*/, const ImageView& image) override {
    if (!frames_ || page_ + 1 < frames_drawn_) {
      frames_.emplace(source_);
      frames_drawn_ = 0;
      canvas_ = Image(spec_);
      std::ranges::fill(canvas_.bytes(), std::byte{0});
    }
    try {
      for (; frames_drawn_ <= page_; ++frames_drawn_) draw_next();
    } catch (...) {
      frames_.reset();
      throw;
    }
    if (lacks_end_) notify_("its end marker is missing, but its pixels are all there");
    copy(canvas_, image);
  }

 private:
  [[nodiscard]] Rect on_screen(const Rect& rect) const {
    return {rect.x, rect.y, std::min(rect.right(), spec_.width) - rect.x,
            std::min(rect.bottom(), spec_.height) - rect.y};
  }

  void dispose_of_last() {
    const Rect rect = on_screen(frames_->rect());
    if (rect.empty()) return;
    const ImageView place = canvas_.view().region(rect);
    if (frames_->control().DisposalMode == DISPOSE_PREVIOUS) copy(beneath_, place);
    for (int y = 0; y < rect.height && frames_->control().DisposalMode == DISPOSE_BACKGROUND; ++y)
      std::ranges::fill(row_of(place, y), std::byte{0});
  }

  void draw_next() {
    if (frames_drawn_ > 0) dispose_of_last();
    if (!frames_->next()) fail_truncated();
    const GifFileType& gif = frames_->file();
    const ColorMapObject* palette = gif.Image.ColorMap != nullptr ? gif.Image.ColorMap : gif.SColorMap;
    if (palette == nullptr && !options_.palette_indices) fail_damaged("GIF", "the palette is missing");
    const Rect rect = on_screen(frames_->rect());
    if (!rect.empty() && frames_->control().DisposalMode == DISPOSE_PREVIOUS) {
      beneath_ = Image({rect.width, rect.height, spec_.format});
      copy(canvas_.view().region(rect), beneath_);
    }
    frames_->each_row([&](int y, std::span<const GifPixelType> indices) {
      if (!rect.empty() && y < rect.height)
        paint(indices.first(rect.width), palette, canvas_.view().address(rect.x, rect.y + y));
    });
  }

  // On an empty canvas, a transparent pixel keeps its index and its colour.
  void paint(std::span<const GifPixelType> indices, const ColorMapObject* palette, std::byte* to) const {
    const int transparent = frames_->control().TransparentColor;
    const std::size_t channels = spec_.format.channels();
    for (std::size_t x = 0; x < indices.size(); ++x, to += channels) {
      const int index = indices[x];
      if (index == transparent && frames_drawn_ > 0) continue;
      if (channels == 1) {
        *to = static_cast<std::byte>(index);
        continue;
      }
      if (index < palette->ColorCount) {
        std::memcpy(to, &palette->Colors[index], 3);
      } else if (index != transparent) {
        fail_damaged("GIF", fmt::format("the palette has no colour {}", index));
      }
      if (channels == 4) to[3] = index == transparent ? std::byte{0} : std::byte{255};
    }
  }

  ImageSpec spec_;
  int pages_ = 0;
  bool lacks_end_ = false;
  int page_ = 0;
  std::optional<Frames> frames_;
  int frames_drawn_ = 0;
  Image canvas_;
  Image beneath_;  // What the last frame covered, if that is to come back.
};

}  // namespace
}  // namespace pixlane::codecs
#endif

pixlane::codecs::Codec pixlane::codecs::gif() {
  Codec codec{.name = "GIF", .extensions = {".gif"}, .recognises = [](std::string_view start) {
                return start.starts_with("GIF87a") || start.starts_with("GIF89a");
              }};
#ifdef PIXLANE_WITH_GIF
  codec.decoder = make_decoder<GifDecoder>;
#else
  codec.missing = "libgif-dev";
#endif
  return codec;
}
