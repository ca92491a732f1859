# Runs at install time. Every module in _compat is applied, so one that has since been renamed or
# deleted must not stay behind in .venv, or in the folder that a wheel is made from.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE site)
file(GLOB_RECURSE installed RELATIVE "${site}" "${site}/paddle_nvgpu/*.py")
foreach(module IN LISTS installed)
  if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/../python/${module}")
    file(REMOVE "${site}/${module}")
  endif()
endforeach()
