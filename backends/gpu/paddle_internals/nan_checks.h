#pragma once

namespace nvgpu {

// Makes FLAGS_check_nan_inf and paddle.amp.debugging's tensor checker work on the device.
void route_nan_checks();

// The same if that flag is set now, since most programs never set it.
void route_nan_checks_if_asked();

}  // namespace nvgpu
