import pytest

from watermamba.config import PRESETS
from watermamba_train.errors import TrainingError
from watermamba_train.recipe import built_in, load


def test_every_built_in_recipe_loads_its_preset():
    networks = {name: load(name).network for name in built_in()}
    assert {"fast", "paper", "paper_gpu"} <= set(networks)
    for name, network in networks.items():
        assert network == PRESETS["paper" if name.startswith("paper") else "fast"]


def test_paper_is_section_4_1():
    recipe = load("paper")
    assert (recipe.lr, recipe.batch, recipe.sample_size) == (1e-4, 2, 256)
    assert recipe.total_steps(pairs=800, processes=1) == 750 * 400
    assert recipe.total_steps(pairs=800, processes=4) == 750 * 100


def test_overrides_reach_every_section():
    recipe = load("paper", ["steps=5", "lr=3e-4", "network.soss=false", "network.size=64", "augment.gain=1"])
    assert (recipe.steps, recipe.epochs, recipe.lr, recipe.augment.gain) == (5, None, 3e-4, 1.0)
    assert (recipe.network.soss, recipe.sample_size, recipe.network.state) == (False, 64, 16)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("learning_rate=1", "Unknown key learning_rate"),
        ("augment.flips=1", "Unknown key augment.flips"),
        ("lr.x=1", "not a section"),
        ("lr", "key=value"),
        ("lr=fast", "lr should be a valid number, not 'fast'"),
        ("lr=.nan", "lr should be a finite number"),
        ("batch=true", "batch should be a valid integer"),
        ("augment.flip_x=true", "augment.flip_x: a number is needed"),
        ("augment.flip_x=.nan", "augment.flip_x should be"),
        ("augment.gain=3", "augment.gain should be less than or equal to 2"),
        ("augment.gain=-1", "augment.gain should be greater than or equal to 0"),
        ("network.depth=3", "Unknown key network.depth. The keys there are: head, size"),
        ("network=3", "network must hold"),
        ("batch=0", "batch should be greater than or equal to 1"),
        ("augment.flip_x=2", "augment.flip_x should be less than or equal to 1"),
        ("loss=3", "key: value"),
        ("network.preset=big", "one of"),
        ("network.head=both", "network.head should be 'residual'"),
        ("network.size=100", "multiple of"),
        ("network.widths=8", "a list"),
        ("steps=null", "either steps or epochs"),
        ("loss.l1=0", "At least one"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(TrainingError, match=message):
        load("paper", [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: 1\nstep: 2", "Unknown key step"),
        ("steps: 1\n3: 2", "Unknown key 3"),
        ("steps: 1\nsteps: 2", "given twice"),
        ("steps: 1\nepochs: 2", "either steps or epochs"),
        ("version: 2\nsteps: 1", "version 2"),
        ("steps: [", "not valid YAML"),
        ("", "key: value"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(TrainingError, match=message):
        load(tmp_path / "mine.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_bytes("steps: 7\r\nlr: 1e-3\r\n".encode(encoding))
    recipe = load(tmp_path / "mine.yaml")
    assert (recipe.steps, recipe.lr) == (7, 1e-3)


def test_initial_weights_decide_the_network():
    assert load("fast", network=PRESETS["paper"]).network == PRESETS["paper"]
    with pytest.raises(TrainingError, match="comes from the weights"):
        load("fast", ["network.size=32"], PRESETS["paper"])
