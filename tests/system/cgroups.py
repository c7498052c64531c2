"""Cgroups for tests, shaped like those of container runtimes if need be."""

import os
import pathlib
import tempfile

import harness


def make(test, *paths):
    """The directories of new cgroups below one of the test's own. Make them before their members,
    which must end first."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2" and os.access(mount[1], os.W_OK)]
    if not roots:
        harness.lacks("needs a writable cgroup2 mount")
    top = pathlib.Path(tempfile.mkdtemp(prefix="test-", suffix=".slice", dir=roots[0]))

    def remove():
        for directory, _, _ in os.walk(top, topdown=False):
            os.rmdir(directory)

    test.addCleanup(remove)
    for path in paths:
        (top / path).mkdir(parents=True, exist_ok=True)
    return [top / path for path in paths]


def join(cgroup, process):
    (cgroup / "cgroup.procs").write_text(str(process.pid))


def docker(names):
    """A COUNTERTOP_ROOT in which Docker knows {id: name}, and all else is this machine's."""
    return harness.tree({"sys": pathlib.Path("/sys"), "proc": pathlib.Path("/proc")} | {
        f"var/lib/docker/containers/{id_}/config.v2.json": f'{{"Name": "/{name}"}}'
        for id_, name in names.items()})
