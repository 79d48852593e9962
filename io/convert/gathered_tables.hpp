// The tables of several pages or inputs as one, with the columns `file`, `page` and, where a page has many, `band`.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "pixlane/convert.hpp"

namespace pixlane::converting {

struct PageTable {
  const InputFile* input = nullptr;
  int page = 0;
  Table table;
  std::optional<int> band{};  ///< Of a page of many.
};

/// `name` may be `standard_stream`. Without `with_sources` there is one table, which is written as it is. A column that
/// some tables lack is empty in their rows.
void write_gathered(const std::string& name, std::span<const PageTable> tables, bool with_sources,
                    const WriteOptions& options);

/// Those that a batch's inputs share a file for. Any thread may add to them.
class GatheredTables {
 public:
  /// The inputs must lie in one array, in their order.
  void add(const std::string& name, std::vector<PageTable> tables, const WriteOptions& options);
  void write();

 private:
  struct File {
    WriteOptions options;
    std::vector<PageTable> tables;
  };

  std::mutex mutex_;
  std::map<std::string, File> files_;
};

}  // namespace pixlane::converting
