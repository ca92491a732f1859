#pragma once

namespace nvgpu::cpu_route {

// Makes FLAGS_check_nan_inf and paddle.amp.debugging's tensor checker work on the device.
void route_nan_checks();

}  // namespace nvgpu::cpu_route
