"""What `sources check` says about includes, and about the files of an op."""

from .sources_case import SourcesCase

REGISTRATION = "PD_CUSTOM_KERNEL_REGISTER(abs, dev, ALL_LAYOUT, phi::AbsKernel, float) {}\n"
PADDLE = ["-DPADDLE_SOURCE_DIR=../Paddle"]


class TestIncludes(SourcesCase):
    def setUp(self):
        super().setUp()
        self.write("../Paddle/phi/abs_kernel.h", "void AbsKernel();")
        self.write("../Paddle/phi/gpu/abs_kernel.cu", "void AbsKernel() {}")
        self.cmake("include_directories(${PADDLE_SOURCE_DIR})\nfile(GLOB S *.cu)\n")

    def test_included_source(self):
        self.write("abs.cu", f'\n\n #  include "phi/gpu/abs_kernel.cu"\n{REGISTRATION}')
        expected = ("abs.cu:2 cu-include", '"phi/abs_kernel.h"')
        self.assert_findings(expected, options=PADDLE)
        self.assert_findings((*expected, "not found"))

    def test_includes_that_are_never_compiled(self):
        self.write(
            "abs.cu",
            b'// caf\xe9 #include "a.cu"\n/*\n#include "a.cu"\n*/\n'
            b'#if 0\n#ifdef X\n#else\n#include "a.cu"\n#endif\n#else\n#include "live.cu"\n#endif\n'
            b'#if 1\n#else\n#include "a.cu"\n#endif\n'
            b'auto text = R"x(\n#include "a.cu"\n)x";\n#include "a.cuh"\n',
        )
        self.assert_findings(("abs.cu:11 cu-include", "live.cu"))

    def test_included_file_is_reached(self):
        self.touch("parts/a.cu")
        self.write("all.cu", '#include "parts/a.cu"')
        self.assert_findings(("all.cu:1 cu-include", "a.h"))

    def test_header_whose_source_is_in_no_list(self):
        self.write("abs.cu", f'#include "phi/abs_kernel.h"\n{REGISTRATION}')
        self.assert_findings(("abs.cu:1 unlisted-kernel", "gpu/abs_kernel.cu"), options=PADDLE)
        self.cmake("file(GLOB S *.cu ${PADDLE_SOURCE_DIR}/phi/gpu/*.cu)")
        self.assert_clean(*PADDLE)

    def test_plugin_brings_its_own_implementation(self):
        self.write("abs.cu", f'#include "phi/abs_kernel.h"\nvoid AbsKernel() {{}}\n{REGISTRATION}')
        self.assert_clean(*PADDLE)
        self.write("../Paddle/phi/impl/abs.h", "template <class T>\nvoid AbsKernel(T x) {}")
        self.write(
            "abs.cu", f'#include "phi/abs_kernel.h"\n#include "phi/impl/abs.h"\n{REGISTRATION}'
        )
        self.assert_clean(*PADDLE)
        self.write("abs.cu", f'#include "phi/abs_kernel.h"\n{REGISTRATION}')
        self.touch("abs_kernel.cu")
        self.assert_clean(*PADDLE)


class TestLayout(SourcesCase):
    def setUp(self):
        super().setUp()
        self.cmake("file(GLOB_RECURSE S *.cu *.cc)")
        self.touch("headers/view.h", "kernels/primitives/scan_kernel.cu", "tests/test_runtime.py")
        self.touch("backends/gpu/register/helpers.cc", "backends/gpu/register/cpu_route/eig.cc")

    def add_family(self, area):
        files = {
            "header": f"headers/{area}unary_kernel.h",
            "implementation": f"kernels/{area}unary_kernel.cu",
            "registration": f"backends/gpu/register/{area}unary.cc",
            "test": f"tests/{area}test_unary.py",
        }
        self.touch(*files.values())
        self.write(files["registration"], "NVGPU_KERNEL(silu, Silu, NVGPU_FLOATS) {}")
        return files

    def test_each_lacking_file_is_named(self):
        for area in ("", "math/"):
            for role, name in self.add_family(area).items():
                with self.subTest(name):
                    (self.root / name).unlink()
                    (finding,) = self.findings()
                    self.assertEqual(finding["message"], f"op unary has no {role}; expected {name}")
                self.add_family(area)
        self.assert_clean()

    def test_a_familys_folder_makes_no_other_family(self):
        self.write("backends/gpu/register/flip.cc", "NVGPU_VIEW_KERNEL(flip, Flip) {}")
        self.write("backends/gpu/register/flip/rows.cc", "NVGPU_VIEW_KERNEL(flipud, Flipud) {}")
        self.assert_findings(*[("backends/gpu/register/flip.cc:1 incomplete-op",)] * 3)

    def test_registration_alone_makes_a_family(self):
        self.write("backends/gpu/register/flip.cc", "NVGPU_VIEW_KERNEL(flip, Flip) {}")
        self.assert_findings(*[("backends/gpu/register/flip.cc:1 incomplete-op",)] * 3)
