#include "message/search.h"

#include "codec/conversion.h"

namespace tensorwire::detail {

std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to) {
  const bool applies = convert_to && Conversion::exists(dtype, *convert_to) &&
                       traits(dtype).is_integer() == traits(*convert_to).is_integer();
  return applies ? convert_to : std::nullopt;
}

}  // namespace tensorwire::detail
