// Image files, or their bytes, as the inputs of a run.
#include "pixlane/encoded.hpp"

#include <mutex>
#include <optional>
#include <set>
#include <variant>

#include "io/errors.hpp"
#include "io/reading/pages.hpp"

namespace pixlane {

namespace fs = std::filesystem;

// Each use opens the file afresh, so that a long list holds neither descriptors nor decoders.
class EncodedImage::State {
 public:
  using Bytes = std::span<const std::byte>;

  State(std::variant<fs::path, Bytes> from, ReadOptions options)
      : from_(std::move(from)), options_(std::move(options)), listener_(std::move(options_.notice)) {
    options_.notice = [this](const std::string& message) {
      const std::scoped_lock lock(noticing_);
      if (listener_ && noticed_.insert(message).second) listener_(message);
    };
  }

  SourceInfo info() {
    const std::scoped_lock lock(mutex_);
    if (!info_) with_reader([](ImageReader& /*reader*/) {});
    return info_.value_or(SourceInfo{});
  }

  void decode(const Rect& part, int shrink, const ImageView& to) {
    // A source that a call lists several times is decoded side by side.
    std::unique_lock lock(mutex_);
    with_reader([&](ImageReader& reader) {
      if (!kept_) lock.unlock();
      reader.decode(0, part, shrink, to);
    });
  }

  Bytes content(std::vector<std::byte>& room) {
    if (const Bytes* bytes = std::get_if<Bytes>(&from_)) return *bytes;
    const std::scoped_lock lock(mutex_);
    try {
      Bytes all;
      with_reader([&](ImageReader& reader) { all = reader.content(room); });
      return all;
    } catch (const FileError&) {
      return {};
    }
  }

 private:
  template <class Use>
  void with_reader(const Use& use) {
    if (kept_) return use(*kept_);
    const fs::path* path = std::get_if<fs::path>(&from_);
    const std::string_view name = path != nullptr ? path->native() : codecs::name_of_bytes;
    ImageReader reader =
        path != nullptr ? ImageReader(*path, options_) : ImageReader(std::get<Bytes>(from_), name, options_);
    codecs::require_one_page(reader, name);
    const SourceInfo found = reader.source_info();
    codecs::naming("read", name, [&] {
      if (info_ && found != *info_) throw FileError("it has changed since its header was read");
    });
    // A pipe can be read only once.
    std::error_code error;
    if (!info_ && path != nullptr && !fs::is_regular_file(*path, error)) kept_ = std::move(reader);
    info_ = found;
    use(kept_ ? *kept_ : reader);  // NOLINT(bugprone-use-after-move): it has moved only if it is kept.
  }

  std::variant<fs::path, Bytes> from_;
  ReadOptions options_;
  std::function<void(const std::string& message)> listener_;
  std::mutex mutex_;
  std::optional<SourceInfo> info_;
  std::optional<ImageReader> kept_;
  std::mutex noticing_;
  std::set<std::string> noticed_;
};

EncodedImage::EncodedImage(fs::path path, ReadOptions options)
    : state_(std::make_shared<State>(std::move(path), std::move(options))) {}
EncodedImage::EncodedImage(std::span<const std::byte> content, ReadOptions options)
    : state_(std::make_shared<State>(content, std::move(options))) {}

SourceInfo EncodedImage::info() const { return state_->info(); }

void EncodedImage::decode(const Rect& part, int shrink, const ImageView& to) const { state_->decode(part, shrink, to); }

std::span<const std::byte> EncodedImage::content(std::vector<std::byte>& room) const { return state_->content(room); }

}  // namespace pixlane
