"""`sources fix` makes safe repairs, leaves the rest, and touches nothing else."""

import shutil
import subprocess
import unittest
from unittest import mock

from .sources_case import SourcesCase, run_sources


class FixCase(SourcesCase):
    options = ()

    def fix(self):
        """Fixes, checking that --diff writes nothing and that a second run has nothing to do."""
        before = self.snapshot()
        self.assertEqual(run_sources("fix", "--diff", *self.options)[0], 0)
        self.assertEqual(self.snapshot(), before)
        status, _, remarks = run_sources("fix", *self.options)
        self.assertEqual(status, 0)
        after = self.snapshot()
        self.assertEqual(run_sources("fix", *self.options)[:2], (0, ""))
        self.assertEqual(self.snapshot(), after)
        return remarks

    def assert_left(self, reason):
        before = self.snapshot()
        self.assertIn(reason, self.fix())
        self.assertEqual(self.snapshot(), before)


class TestDuplicates(FixCase):
    def setUp(self):
        super().setUp()
        self.touch("a.cu", "b.cu")

    def test_layouts(self):
        cases = {
            "set(S a.cu a.cu a.cu b.cu)": "set(S a.cu b.cu)",
            "set(S\n  a.cu\n  a.cu\n  b.cu\n  b.cu\n)": "set(S\n  a.cu\n  b.cu\n)",
            "set(S\n  a.cu\n  b.cu\n  a.cu\n  b.cu) # end": "set(S\n  a.cu\n  b.cu) # end",
            "set(S a.cu\n  a.cu  # why\n  b.cu)": "set(S a.cu\n  # why\n  b.cu)",
            "set(S a.cu b.cu # why\n  a.cu)": "set(S a.cu b.cu # why\n  )",
            "set(S\n  a.cu a.cu\n  a.cu b.cu)": "set(S\n  a.cu\n  b.cu)",
            "set(S a.cu b.cu)\nlist(APPEND S a.cu)\n": "set(S a.cu b.cu)\n",
            'add_library(p a.cu b.cu "a.cu")': "add_library(p a.cu b.cu)",
        }
        for before, after in cases.items():
            with self.subTest(before):
                self.cmake(before)
                self.fix()
                self.assert_file("CMakeLists.txt", after)

    def test_keeps_bytes_mode_and_links(self):
        start = b"\xef\xbb\xbf# caf\xe9\r\nSET(S\r\n\ta.cu\n"
        self.write("real.txt", start + b"\ta.cu\r\n\tb.cu)")
        (self.root / "real.txt").chmod(0o750)
        (self.root / "CMakeLists.txt").symlink_to("real.txt")
        self.fix()
        self.assert_file("real.txt", start + b"\tb.cu)")
        self.assertEqual((self.root / "real.txt").stat().st_mode & 0o777, 0o750)
        self.assertTrue((self.root / "CMakeLists.txt").is_symlink())

    def test_overlap_gets_remove_duplicates(self):
        lists = "file(GLOB A *.cu)\nset(B b.cu)\nif(X)\n  set(S ${A} ${B})  # all\n%sendif()\n"
        self.cmake(lists % "")
        self.fix()
        self.assert_file("CMakeLists.txt", lists % "  list(REMOVE_DUPLICATES S)\n")

    def test_entry_that_another_call_needs_stays(self):
        self.cmake("""
            function(make name)
              add_library(${name} ${ARGN} a.cu)
            endfunction()
            make(p a.cu)
            make(q b.cu)
        """)
        self.assert_left("a.cu")

    def test_entry_that_another_configuration_needs_stays(self):
        self.options = ("-DFAST=ON",)
        for condition, item in (("EXISTS ${CMAKE_SOURCE_DIR}", "a.cu"), ("FAST", "${A}")):
            self.cmake(f"""
                set(A a.cu)
                if({condition})
                  set(S {item})
                endif()
                list(APPEND S a.cu b.cu)
            """)
            self.assert_left("listed twice")

    def test_files_outside_the_project_stay(self):
        self.write("../shared.cmake", "set(S a.cu b.cu a.cu)")
        self.cmake("include(../shared.cmake)")
        self.assert_left("listed twice")

    def test_failed_write_leaves_the_file_whole(self):
        self.cmake("set(S a.cu b.cu a.cu)")
        before = self.snapshot()
        with mock.patch("os.replace", side_effect=OSError(28, "No space left on device")):
            status, _, error = run_sources("fix")
        self.assertEqual((status, self.snapshot()), (2, before))
        self.assertIn("CMakeLists.txt: No space left", error)

    @unittest.skipUnless(shutil.which("git"), "needs git")
    def test_diff_applies(self):
        self.cmake(b"\xef\xbb\xbfset(S a.cu\r\n a.cu\r\n b.cu)")
        patch = run_sources("fix", "--diff")[1].encode()
        subprocess.run(["git", "apply"], input=patch, check=True, capture_output=True)
        self.assert_file("CMakeLists.txt", b"\xef\xbb\xbfset(S a.cu\r\n b.cu)")


class TestIncludes(FixCase):
    options = ("-DPADDLE_SOURCE_DIR=../Paddle",)
    include = '#include "phi/gpu/cos_kernel.cu"  // NOLINT\n'
    lists = """
        file(GLOB PADDLE
          # kernels
          ${PADDLE_SOURCE_DIR}/phi/gpu/abs_kernel.cu  # first
          %s${PADDLE_SOURCE_DIR}/phi/gpu/sin_kernel.cu)
        file(GLOB OWN register/*.cu)
        %s
        add_library(p ${PADDLE} ${OWN})
    """

    def setUp(self):
        super().setUp()
        for op in ("abs", "cos", "sin"):
            self.write(f"../Paddle/phi/{op}_kernel.h", f"void {op}();")
            self.write(f"../Paddle/phi/gpu/{op}_kernel.cu", f"void {op}() {{ WIDTH; }}")
        self.write("register/cos.cu", self.include)
        self.cmake(self.lists % ("", ""))

    def test_swaps_and_lists_in_order(self):
        self.fix()
        self.assert_file("register/cos.cu", '#include "phi/cos_kernel.h"  // NOLINT\n')
        added = "${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu\n          "
        self.assert_file("CMakeLists.txt", self.lists % (added, ""))
        self.assert_clean(*self.options)

    def test_file_that_a_pattern_has_is_not_added(self):
        lists = "file(GLOB S register/*.cu ${PADDLE_SOURCE_DIR}/phi/gpu/*.cu)"
        self.cmake(lists)
        self.write("register/cos.cu", f'#include "phi/cos_kernel.h"\n{self.include}')
        self.fix()
        self.assert_file("CMakeLists.txt", lists)
        self.assert_file("register/cos.cu", '#include "phi/cos_kernel.h"\n')

    def test_goes_to_the_target_and_branch_of_the_includer(self):
        lists = """
            add_executable(tool ${PADDLE_SOURCE_DIR}/phi/gpu/abs_kernel.cu)
            add_library(p register/cos.cu%s)
            if(EXTRA)
              target_sources(p PRIVATE ${PADDLE_SOURCE_DIR}/phi/gpu/sin_kernel.cu)
            endif()
        """
        self.cmake(lists % "")
        self.fix()
        self.assert_file("CMakeLists.txt", lists % " ${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu")

    def test_root_that_is_set_after_an_early_return(self):
        self.options = ()
        once = "set(PADDLE_SOURCE_DIR ../Paddle)"
        for setting in (once, f"if($ENV{{FETCHED}})\n{once}\nelse()\n{once}\nendif()"):
            self.write("paddle.cmake", f"if(BARE)\nreturn()\nendif()\n{setting}")
            self.write("register/cos.cu", self.include)
            self.write("register/sin.cu", '#include "phi/gpu/sin_kernel.cu"')
            self.cmake("include(paddle.cmake)" + self.lists % ("", ""))
            self.assertEqual(self.fix(), "")
            self.assertEqual(
                (self.root / "CMakeLists.txt").read_text().splitlines()[4].split(),
                ["${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu"],
            )

    def test_registration_macros_stay_in_reach(self):
        registry = '#include "paddle/phi/core/kernel_registry.h"\n'
        registration = "PD_CUSTOM_KERNEL_REGISTER(cos) {}\n"
        self.write("../Paddle/phi/gpu/cos_kernel.cu", registry)
        self.write("register/cos.cu", self.include + registration)
        self.fix()
        header = '#include "phi/cos_kernel.h"  // NOLINT\n'
        self.assert_file("register/cos.cu", registry + header + registration)

    def test_source_file_with_bare_cr_line_ends(self):
        header = b'// cos\r#include "phi/cos_kernel.h"\r'
        self.write("register/cos.cu", header + b'#include "phi/gpu/cos_kernel.cu"\rint x;\r')
        self.fix()
        self.assert_file("register/cos.cu", header + b"int x;\r")

    def test_goes_to_a_linked_library_of_kernels(self):
        lists = """
            add_library(kernels OBJECT ${PADDLE_SOURCE_DIR}/phi/gpu/abs_kernel.cu%s)
            add_library(apart ${PADDLE_SOURCE_DIR}/phi/gpu/abs_kernel.cu)
            add_library(registrations OBJECT register/cos.cu)
            add_library(p SHARED $<TARGET_OBJECTS:kernels>)
            target_link_libraries(p PRIVATE registrations)
        """
        self.cmake(lists % "")
        self.fix()
        self.assert_file("CMakeLists.txt", lists % " ${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu")

    def test_special_characters_stay_text(self):
        self.touch("k/a (${b}) #1.cu", "k/a (${b}) #1.h")
        self.write("register/cos.cu", b'#include "../k/a (${b}) #1.cu"\r\n')
        self.cmake(b"set(S\r\n  register/cos.cu)\r\n")
        self.fix()
        self.assert_file("register/cos.cu", b'#include "../k/a (${b}) #1.h"\r\n')
        self.assert_file(
            "CMakeLists.txt", b'set(S\r\n  register/cos.cu\r\n  "k/a (\\${b}) #1.cu")\r\n'
        )
        self.assert_clean()

    def test_unsafe_includes_are_left(self):
        cases = {
            "depends on the macro WIDTH": f"#define WIDTH 4\n{self.include}",
            "depends on an #if": f"#ifdef FAST\n{self.include}#endif\n",
            "not found": '#include "phi/gpu/tan_kernel.cu"\n',
        }
        for reason, text in cases.items():
            with self.subTest(reason):
                self.write("register/cos.cu", text)
                self.assert_left(reason)

    def test_one_include_that_must_stay_holds_the_others(self):
        self.write("register/wide.cu", f"#define WIDTH 4\n{self.include}")
        self.assert_left("define everything twice")

    def test_source_that_only_some_configurations_list(self):
        append = "list(APPEND PADDLE ${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu)"
        self.cmake(self.lists % ("", f"if(X)\n{append}\nendif()"))
        self.assert_left("only some configurations")
        self.cmake(self.lists % ("", f"if(X)\n{append}\nelse()\n{append}\nendif()"))
        self.assertEqual(self.fix(), "")

    def test_file_that_is_not_built_adds_nothing_to_the_build(self):
        self.cmake(self.lists % ("", "list(FILTER OWN EXCLUDE REGEX cos)"))
        self.assert_left("in no list itself")

    def test_header_lacks_what_is_used(self):
        self.write("../Paddle/phi/gpu/cos_kernel.cu", "void cos() {}\nvoid cosh(int x) {}")
        self.write("register/cos.cu", f"{self.include}REGISTER(cosh)")
        self.assert_left("does not declare cosh")

    def test_kernel_that_only_an_implementation_header_has(self):
        self.write("../Paddle/phi/impl/cos_impl.h", "void CoshKernel() {}")
        self.write("../Paddle/phi/gpu/cos_kernel.cu", '#include "phi/impl/cos_impl.h"')
        self.write("register/cos.cu", f"{self.include}REGISTER(CoshKernel)")
        self.assert_left("does not declare CoshKernel")
        self.write(
            "../Paddle/phi/cos_kernel.h", "#define DECLARE(a) void a##Kernel();\nDECLARE(Cosh)"
        )
        self.assertEqual(self.fix(), "")

    def test_source_that_implements_several_headers(self):
        other = '#include "phi/sin_kernel.h"\n'
        self.write("../Paddle/phi/gpu/cos_kernel.cu", f"{other}void cos() {{}}\nvoid sin() {{}}")
        self.write("register/cos.cu", f"{self.include}REGISTER(sin)")
        self.fix()
        header = '#include "phi/cos_kernel.h"  // NOLINT\n'
        self.assert_file("register/cos.cu", f"{other}{header}REGISTER(sin)")

    def test_removed_file_is_not_brought_back(self):
        path = "${PADDLE_SOURCE_DIR}/phi/gpu/cos_kernel.cu"
        self.cmake(self.lists % (f"{path} ", f"list(REMOVE_ITEM PADDLE {path})"))
        self.assert_left("removed from the lists at CMakeLists.txt:6")

    def test_entry_that_a_filter_would_drop(self):
        self.cmake(self.lists % ("", "list(FILTER PADDLE EXCLUDE REGEX cos_kernel)"))
        self.assert_left("cos_kernel.cu")
