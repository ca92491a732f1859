"""What `sources check` says about the CMake lists."""

import os
from unittest import mock

from .sources_case import SourcesCase


class TestMissing(SourcesCase):
    def test_names_the_nearest_file(self):
        self.touch("k/abs_kernel.cu", "k/add_kernel.cu", "k/new/sort.cu", "fusion/rope.cu")
        self.cmake("""
            file(GLOB S CONFIGURE_DEPENDS
              k/abs_krenel.cu
              k/sort.cu
              fuson/*.cu
              k/add_kernel.cuu
              nowhere/sort_rows.cu
              k/*.cu k/*/*.cu fusion/*.cu)
        """)
        self.assert_findings(
            ("CMakeLists.txt:2 missing", "k/abs_krenel.cu does not", "nearest is k/abs_kernel.cu"),
            ("CMakeLists.txt:3 missing", "nearest is k/new/sort.cu"),
            ("CMakeLists.txt:4 missing", "matches nothing", "nearest is fusion/*.cu"),
            ("CMakeLists.txt:5 missing", "nearest is k/add_kernel.cu"),
            ("CMakeLists.txt:6 missing", "nearest is k/new/sort.cu"),
        )

    def test_points_at_the_line_that_spells_the_name(self):
        self.touch("k/a.cu")
        self.cmake("""
            foreach(op a
                       b)
              target_sources(p PRIVATE k/${op}.cu)
            endforeach()
        """)
        self.assert_findings(("CMakeLists.txt:2 missing", "k/b.cu"))

    def test_list_in_a_text_file(self):
        self.touch("a.cu")
        self.write("files.txt", "a.cu\ngone.cu\na.cu\n")
        self.cmake("file(STRINGS files.txt S)\nadd_library(p ${S})")
        self.assert_findings(("files.txt:2 missing", "gone.cu"), ("files.txt:3 duplicate",))

    def test_misspelt_removal(self):
        self.touch("slow.cu")
        self.cmake("file(GLOB S *.cu)\nlist(REMOVE_ITEM S ${CMAKE_SOURCE_DIR}/slwo.cu)")
        self.assert_findings(("CMakeLists.txt:2 missing", "nearest is slow.cu"))

    def test_removal_that_is_spelt_unlike_the_entry(self):
        self.touch("slow.cu")
        self.cmake("file(GLOB S *.cu)\nlist(REMOVE_ITEM S slow.cu)")
        self.assert_findings(("CMakeLists.txt:2 missing", f"spells it {self.root}/slow.cu"))

    def test_scripts_and_subdirectories(self):
        self.touch("sub/a.cu", "sub/b.cu")
        self.write("sub/CMakeLists.txt", "target_sources(p PRIVATE a.cu)\ninclude(more.cmake)")
        self.write("sub/more.cmake", "set(MORE ${CMAKE_CURRENT_LIST_DIR}/b.cu PARENT_SCOPE)")
        self.cmake("""
            include(GNUInstallDirs)
            include(local.cmake OPTIONAL)
            include(gone.cmake)
            add_subdirectory(sub)
            add_subdirectory(gone)
            target_sources(p PRIVATE ${MORE})
        """)
        self.assert_findings(("CMakeLists.txt:3 missing",), ("CMakeLists.txt:5 missing",))

    def test_generated_files_and_other_globs_are_not_sources(self):
        self.cmake("""
            configure_file(version.in version.cc)
            add_custom_command(OUTPUT table.cu COMMAND make_table)
            get_filename_component(out ${CMAKE_CURRENT_BINARY_DIR}/gen ABSOLUTE)
            file(GLOB libraries /nowhere/*.so)
            set(suffixes .cu .cc)
            add_library(p SHARED version.cc table.cu ${out}/x.cc $<TARGET_OBJECTS:other>)
        """)
        self.assert_clean()

    def test_generator_expressions(self):
        self.touch("a.cu", "b.cu", "c.cu", "d.cu")
        self.cmake("""
            add_library(p $<$<CONFIG:Debug>:a.cu b.cu> "$<$<CONFIG:Release>:a.cu;gone.cu>"
                        $<IF:$<BOOL:${FAST}>,c.cu,d.cu>)
        """)
        self.assert_findings(("CMakeLists.txt:1 missing", "gone.cu"))


class TestVariables(SourcesCase):
    def setUp(self):
        super().setUp()
        self.touch("../Paddle/gpu/a.cu", "../Paddle/gpu/b.cu")

    def list_paddle(self, preamble="", root="${PADDLE_SOURCE_DIR}"):
        self.cmake(f"{preamble}\nfile(GLOB S {root}/gpu/a.cu\n  {root}/gpu/b.cu)\n".encode())

    def test_unknown_is_named_once(self):
        self.list_paddle()
        self.assert_findings(("CMakeLists.txt:2 unknown-variable", "-D PADDLE_SOURCE_DIR=", "2 pa"))

    def test_ways_to_define(self):
        self.list_paddle()
        self.assert_clean("-D", "PADDLE_SOURCE_DIR=../Paddle")
        self.assert_clean(f"-DPADDLE_SOURCE_DIR:PATH={self.root.parent}/Paddle/")
        os.chdir("..")
        self.assert_clean("plugin", "-DPADDLE_SOURCE_DIR=Paddle")

    def test_paths_in_a_checkout_start_with_its_variable(self):
        self.cmake("file(GLOB S ${P}/gpu/bb.cu)")
        (finding,) = self.findings("-DP=../Paddle")
        self.assertEqual(
            finding["message"], "${P}/gpu/bb.cu does not exist; nearest is ${P}/gpu/b.cu"
        )

    def test_absent_checkout_is_named_once_and_can_be_overridden(self):
        self.list_paddle("get_filename_component(PADDLE_SOURCE_DIR ../gone ABSOLUTE)")
        self.assert_findings(("CMakeLists.txt:2 missing", "-D PADDLE_SOURCE_DIR="))
        self.assert_clean("-DPADDLE_SOURCE_DIR=../Paddle")

    def test_wrong_checkout_is_named_once(self):
        self.cmake("".join(f"list(APPEND S ${{P}}/gpu/{n}.cu)\n" for n in range(20)))
        self.assert_findings(("CMakeLists.txt:1 missing", "20 paths", "-D P="), options=["-DP=../"])

    def test_default_serves_when_nothing_is_passed(self):
        for test in ("NOT DEFINED PADDLE_SOURCE_DIR", "NOT PADDLE_SOURCE_DIR"):
            self.list_paddle(f"if({test})\nset(PADDLE_SOURCE_DIR ../Paddle)\nendif()")
            self.assert_clean()

    def test_environment(self):
        self.list_paddle(root="$ENV{PADDLE_CHECKOUT}")
        self.assert_findings(("CMakeLists.txt:2 unknown-variable", "PADDLE_CHECKOUT", "environm"))
        with mock.patch.dict(os.environ, PADDLE_CHECKOUT="../Paddle"):
            self.assert_clean()

    def test_processes_are_not_run(self):
        self.list_paddle("execute_process(COMMAND touch ran OUTPUT_VARIABLE PADDLE_SOURCE_DIR)")
        self.assert_findings(("CMakeLists.txt:2 unknown-variable", "PADDLE_SOURCE_DIR"))
        self.assertFalse((self.root / "ran").exists())

    def test_only_variables_of_source_lists_matter(self):
        self.touch("a.cu")
        self.cmake("""
            include_directories(${CUDA_INCLUDE_DIRS})
            set(S ${S} a.cu)
            if(EXTRA)
              list(APPEND S ${EXTRA})
            endif()
            add_library(${NAME} ${KIND} ${S})
            target_link_libraries(${NAME} ${LIBRARIES})
        """)
        self.assert_findings(("CMakeLists.txt:6 unknown-variable", "KIND"))

    def test_unknown_hides_only_the_files_it_could_reach(self):
        self.touch("k/a.cu", "other.cu")
        self.cmake("file(GLOB S ${ROOT}/k/*.cu)")
        self.assert_findings(("CMakeLists.txt:1 unknown-variable",), ("other.cu:1 unreached",))

    def test_lists_that_double_at_each_condition_stay_cheap(self):
        step = "if(W{0})\nlist(TRANSFORM NAMES APPEND {0})\nendif()\n"
        self.cmake("set(NAMES lib)\n" + "".join(map(step.format, range(40))))
        self.assert_clean()

    def test_many_open_conditions_stay_cheap(self):
        self.touch("a.cu")
        branch = 'if(W{0})\nset(F "${{F}} -D{0}")\nstring(APPEND G " {0}")\nendif()\n'
        self.cmake("".join(map(branch.format, range(60))) + "add_library(p a.cu)")
        self.assert_clean()


class TestDuplicates(SourcesCase):
    def setUp(self):
        super().setUp()
        self.touch("a.cu", "b.cu")

    def test_in_one_command_or_across_appends(self):
        self.cmake("""
            file(GLOB G a.cu
              ./a.cu)
            set(S b.cu)
            list(APPEND S ${CMAKE_SOURCE_DIR}/b.cu)
            list(REMOVE_DUPLICATES S)
        """)
        self.assert_findings(
            ("CMakeLists.txt:2 duplicate", "a.cu is listed twice; first at CMakeLists.txt:1"),
            ("CMakeLists.txt:4 duplicate", "first at CMakeLists.txt:3"),
        )

    def test_below_an_unknown_variable(self):
        self.cmake("file(GLOB S *.cu ${P}/x.cu\n${P}/x.cu)")
        self.assert_findings(
            ("CMakeLists.txt:1 unknown-variable",), ("CMakeLists.txt:2 duplicate",)
        )

    def test_overlap_needs_the_joined_list_cleaned(self):
        lists = "file(GLOB A *.cu)\nset(B b.cu)\nset(ALL ${A} ${B})\n%s\nadd_library(p ${ALL})"
        self.cmake(lists % "list(REMOVE_DUPLICATES A)")
        self.assert_findings(
            ("CMakeLists.txt:3 overlap", "A and B both have b.cu", "REMOVE_DUPLICATES ALL")
        )
        self.cmake(lists % "list(REMOVE_DUPLICATES ALL)")
        self.assert_clean()

    def test_overlap_in_a_target(self):
        self.cmake("set(A a.cu b.cu)\nset(B b.cu)\nadd_library(p ${A} ${B})")
        self.assert_findings(("CMakeLists.txt:3 overlap",))

    def test_no_duplicates(self):
        scripts = [
            "file(GLOB S *.cu a*.cu b.cu)",
            "set(S a.cu b.cu)\nadd_library(p ${S})\nadd_library(q ${S})",
            "set(S b.cu)\nif(X)\nlist(APPEND S a.cu)\nelse()\nlist(APPEND S a.cu)\nendif()",
            "add_library(p b.cu)\nif(X)\ntarget_sources(p PRIVATE a.cu)\nendif()\n"
            "if(NOT X)\ntarget_sources(p PRIVATE a.cu)\nendif()",
            'set(V x CACHE STRING "")\nif(V STREQUAL "x")\nlist(APPEND S a.cu)\nendif()\n'
            'if(V STREQUAL "y")\nlist(APPEND S a.cu b.cu)\nendif()',
            "if(X)\nadd_library(p a.cu)\nreturn()\nendif()\nadd_library(p a.cu b.cu)",
            "set(S a.cu b.cu)\nlist(REMOVE_ITEM S a.cu)\nlist(APPEND S a.cu)",
            "add_library(p a.cu b.cu)\nset(RUN nvcc a.cu -o a.cu)",
        ]
        for script in scripts:
            with self.subTest(script):
                self.cmake(script)
                self.assert_clean()

    def test_ignore_comment(self):
        self.cmake("set(S a.cu b.cu\n  a.cu  # sources: ignore\n)")
        self.assert_clean()


class TestUnreached(SourcesCase):
    def test_options_reach_files_until_they_are_given(self):
        self.touch("fast/a.cu", "slow/a.cu")
        self.cmake("""
            option(FAST "" OFF)
            if(FAST)
              set(kind fast)
            else()
              set(kind slow)
            endif()
            add_library(p ${kind}/a.cu)
        """)
        self.assert_clean()
        self.assert_findings(("slow/a.cu:1 unreached",), options=["-DFAST=ON"])

    def test_removed_file(self):
        self.touch("a.cu", "b.cu")
        self.cmake("""
            file(GLOB S *.cu)
            set(SKIP ${CMAKE_SOURCE_DIR}/b.cu)
            list(REMOVE_ITEM S ${SKIP})
            set_source_files_properties(b.cu PROPERTIES LANGUAGE CUDA)
        """)
        self.assert_findings(("b.cu:1 unreached", "removed at CMakeLists.txt:3"))

    def test_commands_defined_elsewhere_may_compile(self):
        self.touch("a.cu", "b.cu")
        self.cmake("set(S b.cu gone.cu)\nnv_library(p SRCS a.cu ${S})")
        self.assert_findings(("CMakeLists.txt:1 missing", "gone.cu"))

    def test_foreign_folders_and_links(self):
        self.touch("build/a.cu", ".cache/a.cu", "env/pyvenv.cfg", "env/a.cu", "k/a.cu", "k/a.cuh")
        self.touch("out/CMakeCache.txt", "out/a.cu", "vendor/.git", "vendor/a.cu")
        (self.root / "alias").symlink_to("k")
        (self.root / "k/loop").symlink_to("..")
        (self.root / "self.cu").symlink_to("self.cu")
        self.cmake("file(GLOB_RECURSE S FOLLOW_SYMLINKS alias/a.cu)")
        self.assert_clean()

    def test_endless_recursion_ends(self):
        self.cmake("""
            function(again)
              if(MORE)
                again()
              endif()
            endfunction()
            again()
            include(CMakeLists.txt)
            add_subdirectory(. out)
        """)
        self.assert_clean()
