#include "formats/tensor_file/direct_read.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "codec/elements/element_sink.h"
#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/plan.h"

// The scan reads tags and skips values. So it is shown an image of the file in which only the head
// and the tail are real, and the pages between are never touched. If it finds a run of values that
// covers all of those pages, it has read nothing but real bytes, and its plan holds for the file.
namespace tensorwire::detail {
namespace {

constexpr std::size_t image_tail_size = 4096;

bool is_one_run_over(const Plan& plan, std::size_t begin, std::size_t end) {
  const bool fixed_size = plan.dtype != DType::string && plan.field_rule().role != Role::varints;
  return fixed_size && plan.runs.count == 1 && plan.runs.bytes == plan.raw_size() &&
         plan.runs.first.offset() <= begin && plan.runs.first.end_offset() >= end;
}

Result<Tensor> read_run(const File& file, Plan& plan) {
  TW_TRY(check_budget(plan));
  auto tensor = TensorAccess::uninitialised(plan.dtype, plan.shape);
  TW_TRY(tensor);
  ElementSink sink(plan, tensor->bytes().data());
  TW_TRY(sink.put_file(file, plan.runs.first.offset()));
  TW_TRY(sink.flush());
  return tensor;
}

}  // namespace

std::optional<Result<Tensor>> read_payload_directly(const File& file, std::size_t size, Bytes head,
                                                    const DecodeOptions& options) {
  if (size <= head.size() + image_tail_size) return std::nullopt;
  void* const pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return std::nullopt;
  const auto unmap = [size](void* start) { munmap(start, size); };
  const std::unique_ptr<void, decltype(unmap)> owner(pages, unmap);

  const std::span image(static_cast<std::byte*>(pages), size);
  const std::size_t tail_offset = size - image_tail_size;
  std::ranges::copy(head, image.begin());
  if (!file.read_at(tail_offset, image.subspan(tail_offset))) return std::nullopt;

  const Reader whole(image);
  Plan plan({{&whole, 1}, &rules_of(options.dialect), depth_allowed(options.limits)}, options);
  if (!make_plan(plan) || !is_one_run_over(plan, head.size(), tail_offset)) return std::nullopt;
  return read_run(file, plan);
}

}  // namespace tensorwire::detail
