#pragma once

// Follows Paddle's enforce.h. PADDLE_ENFORCE_GPU_SUCCESS adds a hint from this, which only a CUDA
// build has.

#ifdef PADDLE_WITH_CUDA
template <class Status>
std::string phi::enforce::GetExternalErrorMsg(Status) {
  return "";
}
#endif
