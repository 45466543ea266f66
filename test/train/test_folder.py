import pytest

from watermamba.files import OutputError
from watermamba_train.errors import TrainingError
from watermamba_train.folder import hold_folder
from watermamba_train.loop import train


@pytest.mark.parametrize("name", ["train.txt", "validation.txt", "recipe.yaml"])
@pytest.mark.parametrize("out", ["run", "new/../run"])
def test_the_users_own_files_are_never_replaced(job, tmp_path, name, out):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("mine")
    with pytest.raises(TrainingError, match=f"already holds {name}"):
        train(job(out=out))
    assert {file.name: file.read_text() for file in (tmp_path / "run").iterdir()} == {name: "mine"}


def test_a_second_training_on_one_folder_is_refused(job):
    with hold_folder(job().out, leads=True), pytest.raises(OutputError, match="another run is writing"):
        train(job())


def test_what_a_killed_run_half_wrote_is_cleared(tmp_path):
    (tmp_path / ".partial-0123.safetensors").touch()
    with hold_folder(tmp_path, leads=True):
        pass
    assert list(tmp_path.iterdir()) == []
