"""The one writer: a failure, a kill or a rival at any step leaves one whole set of files."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import floss
from floss._util import files
from floss._util.files import locked, settle, write_together, write_whole

EARLIER = {"a": b"old a", "b": b"old b", "stale": b"old", "notes": b"mine"}
NEW = {"a": b"new a", "added": b"new", "b": b"new b"}
LATER = NEW | {"notes": b"mine"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    for name, content in EARLIER.items():
        (tmp_path / "run" / name).write_bytes(content)
    return tmp_path / "run"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def save(folder):
    with locked(folder):
        write_together(folder, NEW, ["stale"])


def before_each_rename(monkeypatch, check):
    def replace(source, target, original=os.replace):
        check(Path(source), Path(target))
        original(source, target)

    monkeypatch.setattr(os, "replace", replace)


@pytest.mark.parametrize("fault", [PermissionError(errno.EACCES, "In use"), KeyboardInterrupt()])
@pytest.mark.parametrize("name", NEW)
def test_a_file_that_cannot_be_replaced_undoes_the_others(folder, monkeypatch, name, fault):
    def refuse(source, target):
        if folder / name in (source, target):
            raise fault

    before_each_rename(monkeypatch, refuse)
    with pytest.raises(type(fault)) as caught:
        save(folder)
    assert contents(folder) == EARLIER
    assert isinstance(fault, KeyboardInterrupt) or caught.value.filename == str(folder / name)


def test_a_file_that_cannot_be_removed_undoes_the_others(folder, monkeypatch):
    def unlink(path, original=Path.unlink, **options):
        if path == folder / "stale":
            raise PermissionError(errno.EACCES, "In use")
        original(path, **options)

    monkeypatch.setattr(Path, "unlink", unlink)
    with pytest.raises(PermissionError):
        save(folder)
    assert contents(folder) == EARLIER


def test_an_undo_that_fails_too_is_finished_later(folder, monkeypatch):
    renamed = []

    def fail_after_one(source, target):
        if renamed:
            raise OSError(errno.EIO, "The disk has gone")
        renamed.append(target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk has gone"):
        before_each_rename(patch, fail_after_one)
        save(folder)
    settle(folder)
    assert contents(folder) == EARLIER


@pytest.mark.slow
def test_a_killed_save_is_undone_and_its_lock_taken_over(folder):
    code = f"""
import os, pathlib, sys
from floss._util.files import locked, write_together
def replace(source, target, original=os.replace):
    os._exit(9) if pathlib.Path(target).name == "b" else original(source, target)
os.replace, folder = replace, pathlib.Path(sys.argv[1])
with locked(folder):
    write_together(folder, {NEW})
"""
    top = Path(floss.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code, folder], cwd=top).returncode == 9
    assert (folder / "a").read_bytes() == NEW["a"]
    settle(folder)
    assert contents(folder) == EARLIER


def test_no_rename_leaves_the_folder_which_may_be_a_mount_point(folder, monkeypatch):
    paths = []
    before_each_rename(monkeypatch, lambda *pair: paths.extend(pair))
    save(folder)
    assert paths and all(folder in path.parents for path in paths)
    assert contents(folder) == LATER and os.listdir(folder.parent) == ["run"]


def test_a_second_save_waits_for_the_first(folder):
    with ThreadPoolExecutor(1) as thread:
        with locked(folder):
            second = thread.submit(save, folder)
            with pytest.raises(TimeoutError):
                second.result(timeout=0.1)
            assert (folder / "a").read_bytes() == EARLIER["a"]
        second.result()
    assert contents(folder) == LATER


def test_a_lock_that_is_never_released_is_named(folder, monkeypatch):
    monkeypatch.setattr(files, "LOCK_SECONDS", 0.01)
    with locked(folder), ThreadPoolExecutor(1) as thread:
        error = thread.submit(save, folder).exception()
    assert f"delete {folder / files.LOCK}" in str(error)


def test_a_link_in_place_of_the_scratch_folder_moves_nothing(folder, tmp_path):
    (folder / ".saving/added").mkdir(parents=True)
    (folder / ".saving/under-way").touch()
    (tmp_path / "private").mkdir()
    (tmp_path / "private/letter").write_text("mine")
    (folder / ".saving/earlier").symlink_to(tmp_path / "private")
    settle(folder)
    assert contents(folder) == EARLIER and os.listdir(tmp_path / "private") == ["letter"]


def test_a_failed_first_save_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), locked(tmp_path / "run"):
        raise ZeroDivisionError
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_new_files_have_the_usual_permissions_and_replaced_ones_keep_theirs(tmp_path):
    def mode(name):
        return stat.S_IMODE((tmp_path / name).stat().st_mode)

    (tmp_path / "usual").mkdir()
    (tmp_path / "usual/file").touch()
    for _ in range(2):
        with locked(tmp_path / "run"):
            write_together(tmp_path / "run", NEW)
        assert (mode("run"), mode("run/a")) == (mode("usual"), mode("usual/file"))
        (tmp_path / "usual/file").chmod(0o600)
        (tmp_path / "run/a").chmod(0o600)


def test_one_file_that_fails_stays_as_it_was(folder, monkeypatch):
    def fill_the_disk(path, content, original=Path.write_bytes):
        original(path, content[:2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space") as caught:
        write_whole(folder / "a", b"new a")
    assert contents(folder) == EARLIER and caught.value.filename == str(folder / "a")


@pytest.mark.skipif(os.name != "posix", reason="named pipes")
def test_a_link_and_a_pipe_are_written_through(folder):
    (folder / "link").symlink_to("a")
    write_whole(folder / "link", b"new a")
    assert (folder / "link").is_symlink() and (folder / "a").read_bytes() == b"new a"
    os.mkfifo(folder / "pipe")
    with open(os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_whole(folder / "pipe", b"sent")
        assert pipe.read() == b"sent"


def test_a_drive_without_permissions_can_be_saved_to_again(folder, monkeypatch):
    def chmod(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chmod", chmod)
    with locked(folder):
        write_together(folder, NEW, ["stale"])
    write_whole(folder / "a", NEW["a"])
    assert contents(folder) == LATER
