"""Options that make each builder fit quickly. Only a builder with slow or incomplete defaults needs an entry."""

from forecast_cli.models.registry import BUILDERS

_OPTIONS = {
    "auto": {"budget": 0.5},
    "ensemble": {"members": ["seasonal_naive", {"builder": "linear", "lookback": 7, "transform": {"log": True}}]},
    "random_features": {"units": 30},
    "trees": {"max_rounds": 20},
    "dense": {"units": [4], "dropout": 0.2},
    "conv": {"filters": [3], "batch_norm": True, "pool": 2},
    "rnn": {"units": [3]},
    "gru": {"units": [3], "recurrent_dropout": 0.2},
    "lstm": {"units": [3], "bidirectional": True},
    "tcn": {"filters": 3},
    "nhits": {"units": [4]},
    "patchtst": {"patch": 4, "stride": 4, "width": 4, "heads": 2, "layers": 1, "feed_forward": 4},
    "layers": {"layers": [{"Conv1D": {"filters": 2, "kernel_size": 3}}, "GlobalMaxPooling1D"]},
}
SMALL_MODELS = {name: {"builder": name} | _OPTIONS.get(name, {}) for name in BUILDERS}
