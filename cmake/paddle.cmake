# Finds Python, pybind11, NumPy and Paddle. Defines paddle::phi and probe().

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# Sets `variable` to the answer that probe.py gives, or stops with its explanation.
function(probe variable)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/probe.py ${ARGN}
    OUTPUT_VARIABLE answer ERROR_VARIABLE explanation RESULT_VARIABLE failed
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "${explanation}")
  endif()
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

probe(PADDLE_DIR paddle-dir)
probe(PADDLE_DISTRIBUTION paddle-distribution)
probe(PADDLE_VERSION paddle-version)
probe(MODULE_SUFFIX module-suffix)
message(STATUS "Building for ${PADDLE_DISTRIBUTION} ${PADDLE_VERSION} in ${PADDLE_DIR}")

add_library(paddle::phi INTERFACE IMPORTED)
target_include_directories(paddle::phi INTERFACE ${PADDLE_DIR}/include)
target_compile_definitions(paddle::phi INTERFACE
  PADDLE_WITH_CUSTOM_DEVICE PADDLE_WITH_CUSTOM_KERNEL)
target_link_libraries(paddle::phi INTERFACE
  ${PADDLE_DIR}/libs/libphi_core.so ${PADDLE_DIR}/libs/libcommon.so
  ${PADDLE_DIR}/base/libpaddle.so)

probe(PYBIND11_DIR package-dir pybind11)
add_library(pybind11::headers INTERFACE IMPORTED)
target_include_directories(pybind11::headers INTERFACE ${PYBIND11_DIR}/include)

probe(NUMPY_DIR package-dir numpy)
add_library(numpy::headers INTERFACE IMPORTED)
target_include_directories(numpy::headers INTERFACE ${NUMPY_DIR}/_core/include)
