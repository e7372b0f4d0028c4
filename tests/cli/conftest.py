import pytest

from autogluon_fastdad.cli.main import main


@pytest.fixture
def run(capfd):
    def run(*arguments, status=0):
        capfd.readouterr()
        try:
            found = main(list(map(str, arguments)))
        except SystemExit as stop:
            found = stop.code
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run
