#include "message/find/site_list.h"

#include <algorithm>

namespace tensorwire::detail::message {

Site SiteList::site(std::size_t i, const Site* outer, std::string& path) const {
  const Record& record = records_[i];
  const Path& own = paths_[record.path];
  const std::size_t start = path.size();
  path.resize(start + own.prefix.size + own.rest.size);
  for (Prefix left{record.path, own.prefix.size + own.rest.size}; left.size != 0;) {
    const Path& part = paths_[left.path];
    std::copy_n(text_.data() + part.rest.start, left.size - part.prefix.size,
                path.data() + start + part.prefix.size);
    left = part.prefix;
  }

  const Pieces pieces(&record.first_piece, record.piece_count,
                      piece_steps_.data() + record.piece_steps);
  return {record.type,
          {pieces, record.type->tensor, record.depth_left},
          path,
          record.name.size == 0 && outer != nullptr ? outer->name : text(record.name),
          record.context};
}

}  // namespace tensorwire::detail::message
