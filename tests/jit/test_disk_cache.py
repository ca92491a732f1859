import concurrent.futures
import os
import stat
import time

from tests.jit.cache_case import CacheCase
from tests.support.device import native


class TestDiskCache(CacheCase):
    def was_made(self, key, value=b"code\0\xff"):
        """Asks for the key, and tells whether the cache lacked it."""
        calls = []
        self.assertEqual(native.cached_on_disk(key, lambda: calls.append(key) or value), value)
        return bool(calls)

    def test_a_value_is_made_once_and_is_private(self):
        self.assertEqual([self.was_made(key) for key in "abab"], [True, True, False, False])
        self.assertEqual(stat.S_IMODE(self.folder.stat().st_mode), 0o700)
        modes = [stat.S_IMODE(entry.stat().st_mode) for entry in self.folder.iterdir()]
        self.assertEqual(modes, [0o600, 0o600])

    def test_the_usual_places(self):
        self.set(NVGPU_CACHE_DIR="", HOME=f"{self.root}/home", XDG_CACHE_HOME=f"{self.root}/xdg")
        self.was_made("a")
        self.set(XDG_CACHE_HOME="")
        self.was_made("a")
        for place in ("xdg", "home/.cache"):
            self.assertEqual(len(os.listdir(self.root / place / "paddle-nvgpu/kernels")), 1)

    def test_a_damaged_entry_is_made_again(self):
        self.was_made("other")
        [other] = self.folder.iterdir()
        self.was_made("key")
        [entry] = set(self.folder.iterdir()) - {other}
        whole = entry.read_bytes()
        for damaged in (b"", whole[:9], whole[:-1], whole[:-1] + b"?", other.read_bytes()):
            entry.write_bytes(damaged)
            self.assertEqual([self.was_made("key"), self.was_made("key")], [True, False])

    def test_a_cache_that_cannot_be_written_only_costs_time(self):
        self.was_made("key")
        [entry] = self.folder.iterdir()
        entry.unlink()
        entry.mkdir()
        self.assertTrue(self.was_made("key"))
        self.assertEqual(list(self.folder.iterdir()), [entry])
        (self.root / "file").touch()
        self.set(NVGPU_CACHE_DIR=f"{self.root}/file")
        self.assertEqual([self.was_made("key"), self.was_made("key")], [True, True])

    def test_a_read_only_cache_still_serves(self):
        self.was_made("old")
        self.folder.chmod(0o500)
        self.addCleanup(self.folder.chmod, 0o700)
        self.assertEqual([self.was_made("old"), self.was_made("new")], [False, True])

    def test_what_others_could_have_written_is_not_used(self):
        self.was_made("key")
        [entry] = self.folder.iterdir()
        entry.chmod(0o666)
        self.assertTrue(self.was_made("key"))
        self.folder.chmod(0o777)
        self.assertEqual([self.was_made("key"), self.was_made("new")], [True, True])
        self.assertEqual(list(self.folder.iterdir()), [entry])

    def test_the_entries_used_longest_ago_make_room(self):
        self.set(NVGPU_CACHE_MIB="1")
        value = bytes(300_000)
        for key in "abc":
            self.was_made(key, value)
        (self.folder / "notes").write_bytes(value)
        for entry in self.folder.iterdir():
            os.utime(entry, (1, 1))
        self.assertEqual([self.was_made(key, value) for key in "acd"], [False, False, True])
        self.assertTrue(self.was_made("too large", bytes(2 << 20)))
        self.assertEqual([self.was_made(key, value) for key in "acdb"], [False] * 3 + [True])
        self.assertEqual(len(list(self.folder.glob("kernel-*"))), 3)
        self.assertTrue((self.folder / "notes").exists())

    def test_a_bound_of_zero_turns_it_off(self):
        self.set(NVGPU_CACHE_MIB="0")
        self.assertEqual([self.was_made("key"), self.was_made("key")], [True, True])
        self.assertFalse(self.folder.exists())

    def test_a_bound_that_is_no_number(self):
        for text in ("-1", "1G"):
            self.set(NVGPU_CACHE_MIB=text)
            with self.assertRaisesRegex(ValueError, f"NVGPU_CACHE_MIB is '{text}'"):
                self.was_made("key")

    def test_of_those_that_start_together_one_does_the_work(self):
        """Each call opens the lock's file anew, so threads meet there as processes do."""
        calls = []

        def make():
            calls.append(1)
            time.sleep(0.1)
            return b"code"

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            values = list(pool.map(lambda _: native.cached_on_disk("key", make), range(8)))
        self.assertEqual((values, calls), ([b"code"] * 8, [1]))
        self.assertEqual(len(list(self.folder.iterdir())), 1)
