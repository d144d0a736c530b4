// The system's gRPC is not built with ThreadSanitizer, which therefore sees none of its locks and
// queues. This stands in front of gRPC's C functions and declares the order that they promise:
// what a thread did before it handed work to gRPC comes before gRPC hands work to a thread.
// Unlike a suppression of gRPC, that leaves our own code checked when it runs on gRPC's threads.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpc/support/sync.h>
#include <sanitizer/tsan_interface.h>

#include <memory>

namespace {

char inside_grpc;

template <class Function>
Function* original(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class T>
T handed_back(T result) {
  __tsan_acquire(&inside_grpc);
  return result;
}

struct SliceDeleter {
  void (*destroy)(void*);
  void* data;
};

}  // namespace

#define ORIGINAL(name) static const auto next = original(name, #name)

extern "C" {

const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }

// A call's objects are destroyed by whoever counts its last reference, and gRPC does some of that
// counting where no function of ours can stand in front.
const char* __tsan_default_suppressions() {
  return "race:ServerCallbackUnaryImpl::CallOnDone\n"
         "race:_Sp_counted_ptr_inplace<tensorwire::detail::rpc::OpenCall\n";
}

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  ORIGINAL(grpc_call_start_batch);
  __tsan_release(&inside_grpc);
  return next(call, ops, nops, tag, reserved);
}

void grpc_call_unref(grpc_call* call) {
  ORIGINAL(grpc_call_unref);
  __tsan_release(&inside_grpc);
  next(call);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* cq, gpr_timespec deadline,
                                      void* reserved) {
  ORIGINAL(grpc_completion_queue_next);
  __tsan_release(&inside_grpc);
  return handed_back(next(cq, deadline, reserved));
}

grpc_event grpc_completion_queue_pluck(grpc_completion_queue* cq, void* tag, gpr_timespec deadline,
                                       void* reserved) {
  ORIGINAL(grpc_completion_queue_pluck);
  return handed_back(next(cq, tag, deadline, reserved));
}

// The executor's threads get their work under these.
void gpr_mu_lock(gpr_mu* mu) {
  ORIGINAL(gpr_mu_lock);
  next(mu);
  __tsan_acquire(mu);
}

void gpr_mu_unlock(gpr_mu* mu) {
  ORIGINAL(gpr_mu_unlock);
  __tsan_release(mu);
  next(mu);
}

int gpr_cv_wait(gpr_cv* cv, gpr_mu* mu, gpr_timespec abs_deadline) {
  ORIGINAL(gpr_cv_wait);
  __tsan_release(mu);
  const int timed_out = next(cv, mu, abs_deadline);
  __tsan_acquire(mu);
  return timed_out;
}

grpc_slice grpc_slice_new_with_user_data(void* p, size_t len, void (*destroy)(void*),
                                         void* user_data) {
  ORIGINAL(grpc_slice_new_with_user_data);
  const auto destroy_in_order = [](void* deleter) {
    const std::unique_ptr<SliceDeleter> own(handed_back(static_cast<SliceDeleter*>(deleter)));
    own->destroy(own->data);
  };
  return next(p, len, destroy_in_order, new SliceDeleter{destroy, user_data});
}

}  // extern "C"
