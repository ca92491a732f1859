"""The work of `sources check` grows no faster than the project. It is counted in Python calls."""

import cProfile
import os
import pstats

from .sources_case import SourcesCase, run_sources


def misspelt_paths(names):
    listed = " ".join(
        f"k/{name}_{'kernel' if i % 5 else 'krenel'}.cu" for i, name in enumerate(names)
    )
    return f"file(GLOB S {listed})", ""


def a_line_for_each_file(names):
    return "\n".join(f"list(APPEND S k/{name}_kernel.cu)" for name in names), ""


def includes_that_are_not_found(names):
    return "file(GLOB S k/*.cu r/*.cc)", "elsewhere/{}_kernel.cu"


def includes_of_unlisted_sources(names):
    return f"set(S {' '.join(f'r/{name}.cc' for name in names)})", "../k/{}_kernel.cu"


class TestGrowth(SourcesCase):
    def calls(self, project, count):
        folder, names = f"{project.__name__}{count}", [f"op{i}" for i in range(count)]
        lists, include = project(names)
        self.write(f"{folder}/CMakeLists.txt", f"{lists}\nadd_library(plugin ${{S}})\n")
        for name in names:
            self.touch(f"{folder}/k/{name}_kernel.cu", f"{folder}/k/{name}_kernel.h")
            if include:
                self.write(f"{folder}/r/{name}.cc", f'#include "{include.format(name)}"\n')
        with cProfile.Profile() as profile:
            status, _, err = run_sources("check", os.path.abspath(folder))
        self.assertEqual((status < 2, err), (True, ""))
        return pstats.Stats(profile).total_calls

    def test_four_times_the_files_take_four_times_the_work(self):
        for project in (
            misspelt_paths,
            a_line_for_each_file,
            includes_that_are_not_found,
            includes_of_unlisted_sources,
        ):
            with self.subTest(project.__name__):
                self.assertLess(self.calls(project, 160), 4.5 * self.calls(project, 40))

    def test_the_nearest_of_many_names_is_found(self):
        self.touch(*(f"k/op{i}_kernel.cu" for i in range(200)))
        self.cmake("file(GLOB S k/*.cu\n k/op123_krenel.cu\n k/Xp77_kernel.cu)")
        self.assert_findings(
            ("CMakeLists.txt:2 missing", "nearest is k/op123_kernel.cu"),
            ("CMakeLists.txt:3 missing", "nearest is k/op77_kernel.cu"),
        )
