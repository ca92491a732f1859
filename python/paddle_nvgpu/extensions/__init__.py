"""Building users' `PD_BUILD_OP` extensions that were written for a CUDA build of Paddle."""
