"""Rolling-origin cross-validation of one `ModelSpec`, as model selection and tuning use it."""

from dataclasses import dataclass

import numpy as np

from forecast_cli.forecaster import FitTask
from forecast_cli.models.model_spec import FittedModel, ModelSpec
from forecast_cli.windows.windows import Windows


@dataclass(frozen=True)
class FoldModels:
    """The model of each validation fold."""

    first: FittedModel
    """Fitted on the training split. It selected the hyperparameters that the later models reuse."""
    later: list[tuple[np.ndarray, FittedModel]]
    """For each later fold, its cutoff step in each series, and the model fitted on the rows before that."""

    def predict_point(self, windows: Windows) -> np.ndarray:
        """Forecast each validation window with the latest model that was fitted on no row after its origin."""
        if not self.later:
            return self.first.predict(windows).point
        fold_indices = np.sum([windows.steps + 1 >= cutoff[windows.series] for cutoff, _ in self.later], axis=0)
        point = np.empty((len(windows), windows.window_spec.horizon, windows.encoded.target_count))
        for index, model in enumerate([self.first, *(model for _, model in self.later)]):
            is_in_fold = fold_indices == index
            if is_in_fold.any():
                point[is_in_fold] = model.predict(windows[is_in_fold]).point
        return point


def fit_folds(spec: ModelSpec, task: FitTask) -> FoldModels:
    """Fit `spec` on `task`, then refit it with the same hyperparameters on each of `task.refit_folds`."""
    first, later = spec.fit(task), []
    for number, fold in enumerate(task.refit_folds, start=2):
        fold_task = task.without_validation(fold.train).with_checkpoint_subdirectory(f"fold-{number}")
        later.append((fold.cutoff, first.spec.fit(fold_task)))
    return FoldModels(first, later)
