"""`sluicebox edit` on a scratch folder, through its page and through the calls that the page makes."""

import os
import subprocess

import pytest
from editing import Designer, Screen


@pytest.fixture(scope="session")
def environment(sluicebox, tmp_path_factory):
    """Unsaved work is kept in the cache folder, so the tests have their own, with the tools compiled in it."""
    own = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
    subprocess.run([sluicebox, "tools"], env=own, stdout=subprocess.DEVNULL, check=True)
    return own


@pytest.fixture
def designer(sluicebox, environment, tmp_path):
    """Starts one on a folder that holds the given files."""
    started = []

    def start(files=None, *options, **variables):
        for name, text in (files or {}).items():
            (tmp_path / name).write_bytes(text.encode())
        started.append(Designer(sluicebox, tmp_path, environment | variables, *options))
        return started[-1]

    yield start
    for own in started:
        own.process.kill()
        own.process.wait()


@pytest.fixture
def screen(designer, page):
    """Opens the first of the files in the browser."""
    return lambda files, *options: Screen(page, designer(files, *options), next(iter(files)))
