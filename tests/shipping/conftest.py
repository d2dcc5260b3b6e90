import zipfile

import pytest


@pytest.fixture
def shipped(project, tmp_path_factory):
    """Packages a built spec, and unpacks the wheel where libraries are installed."""
    site = tmp_path_factory.mktemp("environment") / "site-packages"

    def ship(spec="spec.lbj", *options):
        result = project.lbjc("package", spec, *options)
        assert (result.status, result.err) == (0, ""), result.err
        ship.told = result.out
        with zipfile.ZipFile(result.out.split("\n")[0].removeprefix("Wrote ")) as wheel:
            wheel.extractall(site)
            return {name: wheel.read(name) for name in wheel.namelist()}

    def python(code):
        result = project.python("-c", code, cwd=site.parent, PYTHONPATH=str(site))
        assert result.status == 0, result.err
        return result.out

    ship.site, ship.python = site, python
    return ship
