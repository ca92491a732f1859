"""The reader gives a target the same files as CMake itself does."""

import os
import shutil
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

from paddle_nvgpu.sources.cmake.interpreter import read_project
from paddle_nvgpu.sources.text import Workspace

from .sources_case import SourcesCase

CMAKE = shutil.which("cmake", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

# Each script leaves its result in S.
SCRIPTS = {
    "quotes, brackets and comments": r"""
        SET (S a.cu # b.cu
          "k/with space.cu" #[[ c.cu
          ]] [=[k/x]].cu]=] d.cu;e.cu "f.cu;g.cu" h\ i.cu j.cu#k.cu
          "lo\
        ng.cu" "\${plain}.cu")
    """,
    "nested references": """
        set(kind k)
        set(k_files a.cu b.cu)
        set(empty "")
        set(S ${${kind}_files} ${empty} "${kind}/x${empty}.cu" pre/${k_files})
    """,
    "glob": "file(GLOB S k/*.cu k/b.cu a.cu nothing.cu k/[a-b].c? k/[!a].cc */deep/*.cu)",
    "recursive glob": "file(GLOB_RECURSE S k/*.cu)",
    "recursive glob of a plain name": "file(GLOB_RECURSE S k/a.cu)",
    "recursive glob through links": "file(GLOB_RECURSE S FOLLOW_SYMLINKS k/*.cu)",
    "relative glob": """
        file(GLOB S RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/k k/*.cu)
        list(REMOVE_ITEM S a.cu)
    """,
    "removal compares text": """
        file(GLOB S k/*.cu)
        list(REMOVE_ITEM S k/a.cu ${CMAKE_CURRENT_SOURCE_DIR}/k/b.cu)
    """,
    "removal with dots": """
        file(GLOB S ${CMAKE_CURRENT_SOURCE_DIR}/k/deep/../*.cu)
        list(REMOVE_ITEM S ${CMAKE_CURRENT_SOURCE_DIR}/k/deep/../a.cu)
    """,
    "list edits": r"""
        list(APPEND S c.cu a.cu c.cu x_test.cu y.cc)
        list(PREPEND S z.cu)
        list(INSERT S 1 m.cu n.cu)
        list(REMOVE_DUPLICATES S)
        list(FILTER S EXCLUDE REGEX "_test\\.cu$")
        list(FILTER S INCLUDE REGEX "[.]cu$")
        list(REMOVE_AT S -1)
        list(POP_FRONT S first)
        list(SORT S)
        list(REVERSE S)
        list(GET S 0 head)
        list(LENGTH S count)
        list(APPEND S ${count}${first} again/${head})
    """,
    "transform": r"""
        set(ops abs add sin)
        list(TRANSFORM ops APPEND _kernel.cu OUTPUT_VARIABLE S)
        list(TRANSFORM S PREPEND k/ REGEX "^a")
        list(TRANSFORM S REPLACE "(s..)_kernel" "\\1_\\1")
    """,
    "loops": """
        set(ops a b c d)
        foreach(op IN LISTS ops ITEMS e)
          if(op STREQUAL "b")
            continue()
          elseif(op MATCHES "^(d)")
            list(APPEND S last_${CMAKE_MATCH_1}.cu)
            break()
          endif()
          foreach(n RANGE 1 3 2)
            list(APPEND S ${op}${n}.cu)
          endforeach()
        endforeach()
        foreach(one other IN ZIP_LISTS ops ops)
          list(APPEND S ${one}${other}.cu)
        endforeach()
        set(i 0)
        while(i LESS 2)
          math(EXPR i "${i} + 1")
          list(APPEND S w${i}.cu)
        endwhile()
    """,
    "functions and macros": """
        function(collect out files)
          cmake_parse_arguments(ARG "FAST" "DIR" "SRCS" ${ARGN})
          set(S lost.cu)
          if(NOT ARG_FAST)
            return()
          endif()
          list(TRANSFORM ARG_SRCS PREPEND ${ARG_DIR}/)
          set(${out} ${files} ${ARG_SRCS} PARENT_SCOPE)
        endfunction()
        macro(Add S)
          list(APPEND S ${S} ${ARGN})
        endmacro()
        collect(S "p.cu;q.cu" DIR k SRCS a.cu b.cu FAST)
        collect(S r.cu)
        ADD(m.cu n.cu)
        block(PROPAGATE S)
          list(APPEND S block.cu)
        endblock()
        block(SCOPE_FOR POLICIES)
          list(APPEND S same_scope.cu)
        endblock()
    """,
    "conditions": """
        set(yes ON)
        set(no lib-NOTFOUND)
        set(names a b)
        if(yes OR no AND no)
          list(APPEND S precedence.cu)
        endif()
        if(NOT (no OR 0) AND 1.10 VERSION_GREATER 1.9 AND "a" IN_LIST names AND DEFINED no)
          list(APPEND S all.cu)
        endif()
        if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/nothing.cu OR "yes_please")
          list(APPEND S never.cu)
        else()
          list(APPEND S else.cu)
        endif()
    """,
    "strings and paths": """
        get_filename_component(up "${CMAKE_CURRENT_SOURCE_DIR}/k/deep/../" ABSOLUTE)
        get_filename_component(stem k/abs.cu.cc NAME_WE)
        string(TOUPPER ${stem} loud)
        string(REPLACE ".h" ".cu" swapped "p.h;q.h")
        string(REGEX REPLACE "^(.)b" "\\\\1" short ${stem})
        string(APPEND short _kernel)
        cmake_path(GET up PARENT_PATH top)
        file(RELATIVE_PATH back ${up}/deep ${top}/a.cu)
        set(S ${up}/${loud}.cu ${swapped} ${short}.cu ${back})
    """,
    "list in a text file": "file(STRINGS files.txt S)",
    "global property": """
        function(gather)
          set_property(GLOBAL APPEND PROPERTY sources ${ARGN})
        endfunction()
        gather(lost.cu)
        set_property(GLOBAL PROPERTY sources a.cu)
        gather(b.cu c.cu)
        get_property(S GLOBAL PROPERTY sources)
    """,
    "cache": """
        set(name a CACHE STRING "")
        set(name b CACHE STRING "")
        set(S ${name}.cu)
        set(name c)
        list(APPEND S ${name}.cu)
        unset(name)
        list(APPEND S ${name}2.cu)
    """,
    "includes": """
        list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/cmake)
        include(more)
        include(cmake/more.cmake)
        list(APPEND S ${CMAKE_CURRENT_LIST_DIR}/after.cu)
    """,
}


@unittest.skipUnless(CMAKE, "needs cmake")
class TestAgainstCMake(SourcesCase):
    def test_scripts(self):
        self.touch("a.cu", "k/a.cu", "k/b.cu", "k/b.cc", "k/.hidden.cu", "k/deep/a.cu", "far/f.cu")
        self.write("files.txt", b"a.cu\r\nk/with space.cu\r\n")
        (self.root / "k/link").symlink_to("../far")
        self.write(
            "cmake/more.cmake", "include_guard()\nlist(APPEND S ${CMAKE_CURRENT_LIST_DIR}/m.cu)\n"
        )
        for name, script in SCRIPTS.items():
            with self.subTest(name):
                script = "cmake_minimum_required(VERSION 3.25)\n" + textwrap.dedent(script)
                self.assertEqual(self.our_files(script), self.real_files(script))

    def our_files(self, script):
        self.cmake(script + "\nadd_library(all ${S})\n")
        return [entry.text for entry in read_project(self.root, {}, Workspace()).lists["all"]]

    def real_files(self, script):
        self.cmake(script + '\nfile(WRITE result "${S}")\n')
        subprocess.run([CMAKE, "-P", "CMakeLists.txt"], check=True, capture_output=True)
        names = (self.root / "result").read_text().split(";")
        return [os.path.normpath(self.root / name) for name in names]
