// The C API's tables.
#include <mutex>

#include "c/handles.hpp"
#include "c/views.hpp"
#include "pixlane/table.hpp"

namespace c = pixlane::c;

struct pixlane_table : c::Handle<c::Kind::table> {  // NOLINT(readability-identifier-naming)
  explicit pixlane_table(const pixlane::ImageView& result) : table(result) {
    for (int column = 0; column < table.columns(); ++column) {
      column_names.push_back(table.column_name(column));
      for (int row = 0; row < table.rows() && !table.has_objects(); ++row) cells.push_back(table.at(row, column));
    }
  }

  [[nodiscard]] const double* cells_of(std::size_t column) const {
    return table.has_objects() ? table.column(column_names[column]).data() : &cells[column * table.rows()];
  }

  // Few callers want them, and objects can be millions.
  [[nodiscard]] const char* row_name(int row) const {
    const std::scoped_lock lock(mutex);
    return row_names.try_emplace(row, table.row_name(row)).first->second.c_str();
  }

  pixlane::Table table;
  std::vector<std::string> column_names;
  std::vector<double> cells;  ///< Column after column. A table of objects has its own in that order.
  mutable std::mutex mutex;
  mutable std::map<int, std::string> row_names;
};

namespace {

void check_index(std::size_t index, std::size_t count, std::string_view what) {
  if (index >= count)
    throw pixlane::Error(fmt::format("there is no {} {}; the table has {}, counted from 0", what, index, count));
}

}  // namespace

pixlane_status pixlane_table_create(const pixlane_view* result, pixlane_table** table) {
  return c::guarded([&] {
    c::required(table, "table");
    *table = new pixlane_table(c::one_image(result, "result"));
  });
}

void pixlane_table_destroy(pixlane_table* table) { c::destroy(table); }

pixlane_status pixlane_table_size(const pixlane_table* table, size_t* rows, size_t* columns) {
  return c::guarded([&] {
    const pixlane::Table& own = c::opened(table, "table").table;
    c::required(columns, "columns");
    *c::required(rows, "rows") = own.rows();
    *columns = own.columns();
  });
}

pixlane_status pixlane_table_column(const pixlane_table* table, size_t column, const char** name,
                                    const double** cells) {
  return c::guarded([&] {
    const pixlane_table& own = c::opened(table, "table");
    check_index(column, own.column_names.size(), "column");
    c::required(name, "name");
    *c::required(cells, "cells") = own.cells_of(column);
    *name = own.column_names[column].c_str();
  });
}

pixlane_status pixlane_table_row_name(const pixlane_table* table, size_t row, const char** name) {
  return c::guarded([&] {
    const pixlane_table& own = c::opened(table, "table");
    check_index(row, own.table.rows(), "row");
    *c::required(name, "name") = own.row_name(static_cast<int>(row));
  });
}
