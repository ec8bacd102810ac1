"""`SavedModel`: the contents of a run's model/ directory, in memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from forecast_cli.data.dataset import Dataset
from forecast_cli.evaluation.evaluator import Evaluator, EvaluatorRecord
from forecast_cli.evaluation.stored_split import StoredSplit
from forecast_cli.forecaster import ModelState, add_key_prefix, strip_key_prefix
from forecast_cli.forecasting.predictor import Predictor, load_calibration
from forecast_cli.forecasting.predictor_record import PredictorRecord, load_history
from forecast_cli.splits.data_split import DataSplit
from forecast_cli.windows.window_spec import WindowSpec


class ModelRecord(PredictorRecord):
    """model.json."""

    evaluator: EvaluatorRecord = Field(alias="judge")
    texts: list[str]
    """The keys of the state that are stored as text files. All others are in arrays.npz."""


@dataclass(frozen=True)
class SavedModel:
    """A predictor, its evaluator and its split as plain data, which can be pickled and holds no executable object."""

    record: ModelRecord
    state: ModelState

    @classmethod
    def from_fit(cls, predictor: Predictor, evaluator: Evaluator, split: DataSplit) -> SavedModel:
        predictor_record, state = predictor.save()
        evaluator_record, evaluator_state = evaluator.save()
        state |= add_key_prefix("judge", evaluator_state)
        state |= add_key_prefix("split", StoredSplit.from_split(split).to_arrays())
        texts = [key for key, value in state.items() if isinstance(value, str)]
        return cls(ModelRecord(**dict(predictor_record), judge=evaluator_record, texts=texts), state)

    def load_predictor(self, trust_code: bool) -> Predictor:
        return Predictor.load(self.record, self.state, trust_code)

    def load_evaluator(self) -> Evaluator:
        return Evaluator.load(self.record.evaluator, strip_key_prefix("judge", self.state))

    @property
    def split(self) -> StoredSplit:
        return StoredSplit.from_arrays(strip_key_prefix("split", self.state))

    @property
    def window_spec(self) -> WindowSpec:
        return self.record.window.to_window_spec()

    @cached_property
    def history(self) -> Dataset:
        """The last rows of each series; for a table, only its columns."""
        return load_history(self.record, self.state)

    def inherit_calibration(self, parent: SavedModel) -> SavedModel:
        """Return this refit with the intervals and the reference baseline that `parent` selected on validation."""
        calibration, evaluator = load_calibration(parent.record, parent.state), self.record.evaluator
        if parent.record.evaluator.baseline in evaluator.baselines:
            evaluator = evaluator.model_copy(update={"baseline": parent.record.evaluator.baseline})
        changes = {
            "levels": calibration.levels,
            "uses_model_quantiles": calibration.uses_model_quantiles,
            "evaluator": evaluator,
        }
        return SavedModel(self.record.model_copy(update=changes), self.state | {"calibration": calibration.multipliers})
