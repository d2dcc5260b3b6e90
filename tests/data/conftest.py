import gzip

import pytest


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Saves text or bytes, as they are, over the last file of that name."""
    folder = tmp_path_factory.mktemp("saved")

    def save(text, name="data", encoding="utf-8"):
        content = text.encode(encoding) if isinstance(text, str) else text
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return folder / name

    return save


@pytest.fixture(
    params=[
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.rstrip("\n"),
        lambda text: "\n" + text + "  \n\n",
    ],
    ids=["clean", "windows", "cr", "trailing-spaces", "no-last-line-end", "blank-lines"],
)
def resaved(request, saved):
    """Saves text in each of the ways that editors do."""
    return lambda text: saved(request.param(text))
