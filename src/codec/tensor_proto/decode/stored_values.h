#pragma once

#include <type_traits>

#include "codec/elements/stored_array.h"
#include "codec/tensor_proto/decode/external_data.h"
#include "codec/wire/reader_source.h"

namespace tensorwire::detail::codec {

/// Returns `use(array)`, a Result, for a plan whose first run or external file holds every value.
template <class Use>
auto with_stored_values(const Plan& plan, Use use)
    -> std::invoke_result_t<Use, const StoredArray&> {
  StoredArray array{plan.coding(), plan.shape, nullptr, plan.whereabouts()};
  if (!plan.external) {
    const ReaderSource run(plan.runs.first);
    array.source = &run;
    return use(array);
  }
  const auto data = open_external_data(plan);
  TW_TRY(data);
  array.source = data->file.get();
  array.where.first_value = data->offset;
  return use(array);
}

}  // namespace tensorwire::detail::codec
